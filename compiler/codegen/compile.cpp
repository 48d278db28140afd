#include "compiler/codegen/compile.h"

#include <fmt/format.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <set>

#include "compiler/codegen/cache.h"
#include "compiler/codegen/emit.h"
#include "compiler/codegen/symbols.h"
#include "compiler/codegen/translate.h"
#include "compiler/ir/print.h"
#include "compiler/support/archive.h"

namespace bnm::codegen {
namespace {

namespace orc = llvm::orc;

void require(llvm::Error error) {
  if (error) throw InternalError("cannot load machine code: " + llvm::toString(std::move(error)));
}

template <class Result>
Result require(llvm::Expected<Result> result) {
  require(result.takeError());
  return std::move(*result);
}

std::vector<std::string> externs_of(const ir::Module& module) {
  std::set<std::string> names;
  ir::walk(*module.main, [&](const ir::Op& op) {
    if (op.code == ir::Code::Extern) names.insert(op.name);
  });
  return {names.begin(), names.end()};
}

}  // namespace

// Nothing of the process is in reach but the symbols given.
Executable load(MachineCode code) {
  start_llvm();
  std::shared_ptr<orc::LLJIT> jit = require(
      orc::LLJITBuilder()
          .setLinkProcessSymbolsByDefault(false)
          .setPlatformSetUp(orc::setUpInactivePlatform)
          .setObjectLinkingLayerCreator(
              [](orc::ExecutionSession& session) -> llvm::Expected<std::unique_ptr<orc::ObjectLayer>> {
                return std::make_unique<orc::ObjectLinkingLayer>(session);
              })
          .create());
  // The session would print the cause of a failed look-up.
  const auto cause = std::make_shared<std::string>();
  jit->getExecutionSession().setErrorReporter(
      [cause](llvm::Error error) { *cause += llvm::toString(std::move(error)); });

  orc::SymbolMap reachable;
  for (const Symbol& symbol : symbols_for(code.externs)) {
    reachable[jit->mangleAndIntern(symbol.name)] = {orc::ExecutorAddr::fromPtr(symbol.address),
                                                    llvm::JITSymbolFlags::Exported};
  }
  require(jit->getMainJITDylib().define(orc::absoluteSymbols(std::move(reachable))));
  for (const std::string& object : code.objects)
    require(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  llvm::Expected<orc::ExecutorAddr> entry = jit->lookup(kEntrySymbol);
  if (!entry) require(llvm::joinErrors(llvm::createStringError(*cause), entry.takeError()));
  return {.entry = entry->toPtr<runtime::Entry>(), .code = std::move(jit), .machine_code = std::move(code)};
}

Executable compile(const ir::Module& module, const Target& target,
                   const std::optional<std::filesystem::path>& cache_folder, int threads) {
  if (!target.runs_here) {
    throw CompileError("foreign-cpu", {}, fmt::format("this machine cannot run code for `{}`", target.cpu),
                       "leave out `--cpu`, or look at the code with `bnmc emit --asm`");
  }
  std::optional<CacheEntry> entry;
  const std::string meaning =
      digest({build_identity(), std::to_string(target.vector_width), ir::print(module)});
  if (cache_folder) entry.emplace(*cache_folder, target, meaning);
  std::optional<std::string> cached = entry ? entry->read() : std::nullopt;
  MachineCode code;
  if (cached) {
    ArchiveReader(std::move(*cached))(code);
  } else {
    code = {translate_to_objects(module, target, threads), externs_of(module), meaning};
  }
  Executable executable = load(std::move(code));
  executable.was_cached = cached.has_value();
  if (entry && !cached) {
    ArchiveWriter archive;
    archive(executable.machine_code);
    entry->write(archive.bytes);
  }
  return executable;
}

std::string emit_llvm(const ir::Module& module, const Target& target) {
  return translate(module, target, Form::Llvm);
}

std::string emit_assembly(const ir::Module& module, const Target& target) {
  return translate(module, target, Form::Assembly);
}

}  // namespace bnm::codegen
