#include "compiler/codegen/compile.h"

#include <fmt/format.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include "compiler/codegen/cache.h"
#include "compiler/codegen/emit.h"
#include "compiler/codegen/symbols.h"
#include "compiler/codegen/translate.h"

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

// Nothing of the process is in reach but the symbols given.
Executable load(std::string_view object, const std::vector<Symbol>& symbols) {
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
  for (const Symbol& symbol : symbols) {
    reachable[jit->mangleAndIntern(symbol.name)] = {orc::ExecutorAddr::fromPtr(symbol.address),
                                                    llvm::JITSymbolFlags::Exported};
  }
  require(jit->getMainJITDylib().define(orc::absoluteSymbols(std::move(reachable))));
  require(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  llvm::Expected<orc::ExecutorAddr> entry = jit->lookup(kEntrySymbol);
  if (!entry) require(llvm::joinErrors(llvm::createStringError(*cause), entry.takeError()));
  return {.entry = entry->toPtr<runtime::Entry>(), .code = std::move(jit)};
}

}  // namespace

Executable compile(const ir::Module& module, const Target& target,
                   const std::optional<std::filesystem::path>& cache_folder) {
  if (!target.runs_here) {
    throw CompileError("foreign-cpu", {}, fmt::format("this machine cannot run code for `{}`", target.cpu),
                       "leave out `--cpu`, or look at the code with `bnmc emit --asm`");
  }
  std::optional<CacheEntry> entry;
  if (cache_folder) entry.emplace(*cache_folder, module, target);
  const std::optional<std::string> cached = entry ? entry->read() : std::nullopt;
  const std::string object = cached ? *cached : translate(module, target, Form::Object);
  Executable executable = load(object, symbols_for(module));
  executable.was_cached = cached.has_value();
  if (entry && !cached) entry->write(object);
  return executable;
}

std::string emit_llvm(const ir::Module& module, const Target& target) {
  return translate(module, target, Form::Llvm);
}

std::string emit_assembly(const ir::Module& module, const Target& target) {
  return translate(module, target, Form::Assembly);
}

}  // namespace bnm::codegen
