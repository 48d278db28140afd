// One page that holds a whole run, and needs no other file and no script.
#pragma once

#include "compiler/driver/provenance.h"

namespace bnm::driver {

struct Attachments {
  std::map<const Plot*, std::string> svgs;
  std::map<const Report*, std::vector<std::string>> files;  // The names of those beside the page.
};

std::string to_html(const Results& results, const Provenance& provenance, const Attachments& attachments);

}  // namespace bnm::driver
