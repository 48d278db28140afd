#include "compiler/codegen/translate.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>

#include <mutex>

#include "compiler/codegen/emit.h"

namespace bnm::codegen {
namespace {

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  start_llvm();
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string error;
  const llvm::Target* family = llvm::TargetRegistry::lookupTarget(triple, error);
  if (family == nullptr) throw InternalError(error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(family->createTargetMachine(
      triple, target.cpu, target.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

// The IR arrives simplified, hoisted and vectorised, so these only tidy what the emitter adds.
void add_optimisations(llvm::legacy::PassManager& passes, const llvm::TargetMachine& machine) {
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createInstSimplifyLegacyPass());
  passes.add(llvm::createLICMPass());
}

}  // namespace

void start_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

std::string translate(const ir::Module& module, const Target& target, Form form) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
  llvm::LLVMContext context;
  context.setDiscardValueNames(form == Form::Object);
  llvm::Module translated("bnm", context);
  translated.setTargetTriple(machine->getTargetTriple());
  translated.setDataLayout(machine->createDataLayout());
  emit(module, target, translated);

  llvm::SmallString<0> text;
  llvm::raw_svector_ostream stream(text);
  if (llvm::verifyModule(translated, &stream))
    throw InternalError("bad LLVM IR: " + text.str().split('\n').first.str());
  llvm::legacy::PassManager passes;
  add_optimisations(passes, *machine);
  if (form != Form::Llvm) {
    const auto type =
        form == Form::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine->addPassesToEmitFile(passes, stream, nullptr, type), "LLVM cannot write machine code");
  }
  passes.run(translated);
  if (form == Form::Llvm) translated.print(stream, nullptr);
  return std::string(text);
}

}  // namespace bnm::codegen
