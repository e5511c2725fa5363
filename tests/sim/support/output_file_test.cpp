#include "cubesim/sim/support/output_file.h"

#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

namespace fs = std::filesystem;

TEST(OutputFile, LeavesNoTraceUnlessCommitted) {
  const Workspace folder;
  folder.write("old", "earlier");
  for (const char* name : {"old", "new"})
    OutputFile(folder.path(name)).write(std::string(1 << 20, 'x'));
  EXPECT_EQ(folder.read("old"), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("")), {}), 1);
}

TEST(OutputFile, ReplacesTheTargetOfALinkAndKeepsItsPermissions) {
  const Workspace folder;
  const fs::perms mine = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real", "earlier"), mine);
  fs::create_symlink("real", folder.path("link"));
  OutputFile file(folder.path("link"));
  file.write("later");
  EXPECT_EQ(folder.read("real"), "earlier");
  file.commit();
  EXPECT_EQ(folder.read("real"), "later");
  EXPECT_EQ(fs::status(folder.path("real")).permissions(), mine);
}

TEST(OutputFile, RefusesABadPathWhenItIsOpened) {
  const Workspace folder;
  for (const std::string& path :
       {folder.path(""), folder.path("absent/file"), folder.write("file", "") + "/inside",
        folder.path(std::string(300, 'x')), folder.path("absent/"), std::string()}) {
    EXPECT_THAT([&] { const OutputFile file(path); }, Refuses("cannot write " + path));
  }
}

}  // namespace
}  // namespace cubesim::testing
