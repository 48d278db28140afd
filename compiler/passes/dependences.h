// The order that the operations of one block must keep, as loops among them are grouped for fusion.
#pragma once

#include <vector>

#include "compiler/ir/ir.h"

namespace bnm::passes {

// Operations go by their places in the block, and a group by that of its first member.
class Dependences {
 public:
  explicit Dependences(const ir::Block& block);

  [[nodiscard]] int group_of(int op) const { return nodes_[op].group; }
  // In the block's order.
  [[nodiscard]] const std::vector<int>& members(int group) const { return nodes_[group].members; }
  // The loops whose collects this loop reads at its own index, the last first.
  [[nodiscard]] const std::vector<int>& producers(int op) const { return nodes_[op].producers; }
  // Whether nothing but the group `reader` depends on the group, not even the block's yields.
  [[nodiscard]] bool feeds_only(int group, int reader) const;

  // Whether two groups can run as one loop. No operation after `latest` may have been grouped yet.
  [[nodiscard]] bool can_join(int a, int b, int latest);
  void join(int a, int b);

  // Where it can, puts the readers of an array carry ahead of what makes its next value, which may then be
  // made in place. Must follow all joins.
  void read_carries_first(const ir::Block& body);

  // The groups in an order that they can run in, and as near to the block's as can be.
  [[nodiscard]] std::vector<int> schedule() const;

 private:
  struct Edge {
    int later;
    bool is_turnwise;  // Turn i of the later loop need only follow turn i of the earlier.
  };
  struct Node {
    int group = 0;
    int visit = 0;
    bool is_yielded = false;
    std::vector<int> members;
    std::vector<int> producers;
    std::vector<int> earlier;
    std::vector<Edge> edges;
  };

  void add_edge(int earlier, int later, bool is_turnwise);
  void add_uses(const ir::Block& block);
  void add_guards(const ir::Block& block);
  void add_overwrites(const ir::Block& block);
  bool must_finish_before(int from, int to, int latest, bool by_turns = true);

  std::vector<Node> nodes_;
  int visits_ = 0;
};

}  // namespace bnm::passes
