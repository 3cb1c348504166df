//! Links an image into this process.
//!
//! Code, stubs, constants and unwind tables share one executable block, so a small kernel takes one page. Variables
//! are on the heap: pages of their own would take two mappings for each module, and Linux allows about 65,000.
//!
//! A variable, like a symbol of the host, may be further away than an instruction reaches. So each gets a stub: a jump,
//! and then the address, which also serves as the symbol's entry in the offset table.

mod frames;
mod library;
mod memory;
mod patch;
mod perf;
mod startup;

use crate::image::{Fixup, FixupKind, Image};
use frames::RegisteredFrames;
use lanec_codegen::RelocationKind;
use lanec_ir::{Error, Position, Result, SymbolId};
use memory::{CodeBlock, Variables};
use patch::{STUB_ADDRESS, STUB_BYTES, patch, stub};
use startup::Destructors;

/// Code and data in memory. Dropping it runs the module's destructors, and frees it.
pub struct Executable {
    // The fields are dropped in this order.
    _destructors: Destructors,
    _frames: Option<RegisteredFrames>,
    _variables: Variables,
    _block: CodeBlock,
    /// For each symbol that the module defines, its address.
    addresses: Vec<Option<usize>>,
}

impl Executable {
    /// `None` for a symbol that the module doesn't define.
    pub fn address(&self, symbol: SymbolId) -> Option<*const u8> {
        self.addresses[symbol.index()].map(std::ptr::with_exposed_provenance)
    }
}

/// Where each part goes, before there is memory for it.
struct MemoryPlan {
    /// For each section, its offset in the block, or among the variables.
    sections: Vec<usize>,
    /// For each symbol, its stub's offset in the block; zero if it has none.
    stubs: Vec<usize>,
    executable_bytes: usize,
    variable_bytes: usize,
    variable_align: usize,
    /// Whether the variables follow the code in its block, because a constant holds a distance between the two.
    keeps_variables_near: bool,
}

/// What the host has given for the symbols that the module lacks.
struct Imports {
    addresses: Vec<usize>,
    /// Whether any of them may throw or ask for a backtrace, which the C library's functions don't.
    may_unwind: bool,
}

fn uses_table(kind: FixupKind) -> bool {
    use RelocationKind::*;
    matches!(kind, FixupKind::Code(X86Got | ArmGotPage | ArmGotLow))
}

fn jumps(kind: FixupKind) -> bool {
    matches!(kind, FixupKind::Code(RelocationKind::X86Call | RelocationKind::ArmCall) | FixupKind::ImageOffset)
}

fn no_memory(error: std::io::Error) -> Error {
    Error::new(Position::NONE, format!("can't get memory for the code: {error}"))
}

impl Image {
    /// Notes the symbols that will be on the heap, before any code refers to them.
    pub(crate) fn mark_distant(&mut self) {
        for variable in &self.variables {
            self.symbols[variable.symbol].is_distant = self.section_of(variable.symbol).kind.is_writable();
        }
        for alias in &self.aliases {
            self.symbols[alias.symbol].is_distant = self.symbols[alias.of].is_distant;
        }
    }

    /// `resolve` gives the addresses of the host's symbols. C's math and memory functions need none. The module's
    /// constructors run before this returns.
    pub fn load(mut self, resolve: &dyn Fn(&str) -> Option<usize>) -> Result<Executable> {
        let imports = self.imports(resolve)?;
        let is_profiled = perf::is_wanted();
        // Registering costs time, and only a frame that calls out can be in an unwinder's way. Windows also unwinds
        // from faults.
        let calls_out = imports.may_unwind || self.routines.iter().any(|routine| routine.has_indirect_calls);
        let tables = if calls_out || is_profiled || cfg!(windows) { self.add_unwind_tables() } else { None };
        if let Some(tables) = tables.filter(|_| !cfg!(windows)) {
            // An entry of no length ends the list.
            self.sections.append(tables, vec![0; 4], 4, 0);
        }

        let plan = self.plan()?;
        let near_bytes = if plan.keeps_variables_near { plan.variable_bytes } else { 0 };
        let align =
            self.sections.iter().filter(|section| !section.kind.is_writable()).map(|section| section.align).max();
        let mut block =
            CodeBlock::new(plan.executable_bytes, near_bytes, align.unwrap_or(1) as usize).map_err(no_memory)?;
        let mut variables = Variables::new(plan.variable_bytes - near_bytes, plan.variable_align);
        let heap = variables.bytes();
        let (code_start, heap_start) = (block.start(), heap.as_mut_ptr().expose_provenance());
        let data_start = if plan.keeps_variables_near { block.writable_start() } else { heap_start };
        let start_of = |section: usize| {
            plan.sections[section] + if self.sections[section].kind.is_writable() { data_start } else { code_start }
        };
        let addresses: Vec<_> = (self.symbols.iter())
            .map(|symbol| symbol.region.map(|region| start_of(region.section) + region.offset as usize))
            .collect();
        let linker = Linker { image: &self, plan: &plan, imports: &imports, addresses: &addresses, code_start };
        let linked = block.fill(|code, near| linker.link(code, if plan.keeps_variables_near { near } else { heap }));
        linked.map_err(no_memory)??;

        let frames =
            tables.map(|tables| RegisteredFrames::new(&block, plan.sections[tables], &self.sections[tables].bytes));
        if is_profiled {
            perf::announce(&self, &addresses);
            block.retire_on_drop();
        }
        let destructors = startup::run_constructors(&self, |symbol| linker.address(symbol))?;
        Ok(Executable { _destructors: destructors, _frames: frames, _variables: variables, _block: block, addresses })
    }

    fn imports(&self, resolve: &dyn Fn(&str) -> Option<usize>) -> Result<Imports> {
        let mut imports = Imports { addresses: Vec::new(), may_unwind: false };
        for (index, symbol) in self.symbols.iter().enumerate() {
            if !symbol.is_referenced || symbol.region.is_some() {
                continue;
            }
            let name = self.linked_name(index);
            let from_host = resolve(&name);
            imports.may_unwind |= from_host.is_some() || name == "_Unwind_Resume";
            let found = from_host.or_else(|| library::address(&name)).or_else(|| self.stand_in_personality(index));
            imports.addresses.resize(self.symbols.len(), 0);
            imports.addresses[index] = found.or(symbol.is_weak().then_some(0)).ok_or_else(|| {
                Error::new(symbol.at, format!("@{name} is used but not defined, and the host doesn't supply it"))
            })?;
        }
        Ok(imports)
    }

    /// No program exports Rust's personality. C's does the same for frames that catch nothing.
    fn stand_in_personality(&self, symbol: usize) -> Option<usize> {
        let tables = || self.routines.iter().filter_map(|routine| routine.exceptions.as_deref());
        let mut users = tables().filter(|table| table.personality == symbol).peekable();
        (users.peek().is_some() && users.all(|table| table.only_cleans_up)).then(library::c_personality).flatten()
    }

    fn plan(&self) -> Result<MemoryPlan> {
        let is_variable =
            |symbol: usize| self.symbols[symbol].region.is_some() && self.section_of(symbol).kind.is_writable();
        let mut plan = MemoryPlan {
            sections: Vec::with_capacity(self.sections.len()),
            stubs: Vec::new(),
            executable_bytes: 0,
            variable_bytes: 0,
            variable_align: 1,
            keeps_variables_near: false,
        };
        for section in self.sections.iter() {
            let end = if section.kind.is_writable() {
                plan.variable_align = plan.variable_align.max(section.align as usize);
                &mut plan.variable_bytes
            } else {
                &mut plan.executable_bytes
            };
            let start = end.next_multiple_of(section.align as usize);
            *end = start + section.size as usize;
            plan.sections.push(start);
        }
        plan.executable_bytes = plan.executable_bytes.max(1).next_multiple_of(STUB_BYTES);
        for section in self.sections.iter() {
            for &Fixup { kind, target, .. } in &section.fixups {
                let is_import = self.symbols[target].region.is_none();
                plan.keeps_variables_near |=
                    kind == FixupKind::Distance && !is_import && is_variable(target) != section.kind.is_writable();
                if uses_table(kind) || (is_import && jumps(kind)) {
                    plan.stubs.resize(self.symbols.len(), 0);
                    if plan.stubs[target] == 0 {
                        plan.stubs[target] = plan.executable_bytes;
                        plan.executable_bytes += STUB_BYTES;
                    }
                }
            }
        }
        let limit = memory::page_size() as u64;
        let aligned = self.routines.iter().map(|routine| (routine.symbol, routine.align));
        let mut aligned = aligned.chain(self.variables.iter().map(|variable| (variable.symbol, variable.align)));
        match aligned.find(|&(_, align)| align > limit) {
            Some((symbol, _)) => {
                let symbol = &self.symbols[symbol];
                Err(Error::new(symbol.at, format!("@{} is aligned past the JIT's limit of {limit} bytes", symbol.name)))
            }
            None => Ok(plan),
        }
    }
}

struct Linker<'a> {
    image: &'a Image,
    plan: &'a MemoryPlan,
    imports: &'a Imports,
    /// For each symbol that the image defines.
    addresses: &'a [Option<usize>],
    code_start: usize,
}

impl Linker<'_> {
    fn address(&self, symbol: usize) -> usize {
        self.addresses[symbol].unwrap_or_else(|| self.imports.addresses[symbol])
    }

    /// Both parts begin as zeros.
    fn link(&self, code: &mut [u8], variables: &mut [u8]) -> Result<()> {
        for (symbol, &offset) in self.plan.stubs.iter().enumerate().filter(|(_, offset)| **offset != 0) {
            code[offset..][..STUB_BYTES].copy_from_slice(&stub(self.image.arch, self.address(symbol)));
        }
        for (section, &start) in self.image.sections.iter().zip(&self.plan.sections) {
            let memory = &mut if section.kind.is_writable() { &mut *variables } else { &mut *code }[start..];
            memory[..section.bytes.len()].copy_from_slice(&section.bytes);
            for fixup in &section.fixups {
                let field = &mut memory[fixup.offset as usize..];
                let place = field.as_ptr().addr() as i64;
                patch(field, fixup.kind, place, self.target(fixup)).ok_or_else(|| self.out_of_reach(fixup))?;
            }
        }
        Ok(())
    }

    fn target(&self, &Fixup { kind, target, addend, .. }: &Fixup) -> i64 {
        let address = if uses_table(kind) {
            self.code_start + self.plan.stubs[target] + STUB_ADDRESS
        } else if jumps(kind) && self.addresses[target].is_none() {
            self.code_start + self.plan.stubs[target]
        } else {
            self.address(target)
        };
        let base = if kind == FixupKind::ImageOffset { self.code_start } else { 0 };
        (address.wrapping_sub(base) as i64).wrapping_add(addend)
    }

    fn out_of_reach(&self, fixup: &Fixup) -> Error {
        let symbol = &self.image.symbols[fixup.target];
        let name = if symbol.is_label { "a constant".to_owned() } else { format!("@{}", symbol.name) };
        Error::new(symbol.at, format!("{name} is too far from a place that refers to it by distance"))
    }
}
