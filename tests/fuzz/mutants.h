// Programs that are nearly right, and a check of them that may end only in success or a CompileError.
#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <vector>

namespace bnm::fuzz {

// The programs of the project at `root`, from its examples, tests and docs, cut to one experiment each.
std::vector<std::string> own_programs(const std::filesystem::path& root);

// Changes a few words, brackets or lines of `program`, often for those of `other`.
std::string mutate(const std::string& program, const std::string& other, std::mt19937_64& random);

// Parses and elaborates, as `bnmc check` does. The program can name no file outside `folder`.
// Gives the code of its error, if it has one. Any other exception than a CompileError passes through.
std::string check(std::string program, const std::filesystem::path& stdlib,
                  const std::filesystem::path& folder);

}  // namespace bnm::fuzz
