#pragma once

namespace bnm::figures {

// PLplot and fontconfig look for their files where they were first installed. If copies stand in bnm/draw/
// beside this module, as in a bundled installation, this points both there.
void use_bundled_files();

}  // namespace bnm::figures
