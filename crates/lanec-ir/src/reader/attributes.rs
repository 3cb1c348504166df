//! Attributes and calling conventions. Nothing but its name tells an attribute from what follows it.

use super::Reader;
use crate::{Attribute, Attributes, Error, Position, Result};

/// The name of the [`Attribute::Number`] that stands for `#0` until the groups have been read.
const GROUP: &str = "#";

#[rustfmt::skip]
fn is_attribute(word: &str) -> bool {
    matches!(
        word,
        "align" | "alignstack" | "allocalign" | "allockind" | "allocptr" | "allocsize" | "alwaysinline" | "argmemonly"
        | "builtin" | "byref" | "byval" | "captures" | "cold" | "convergent" | "coro_elide_safe"
        | "coro_only_destroy_when_complete" | "dead_on_return" | "dead_on_unwind" | "denormal_fpenv"
        | "dereferenceable" | "dereferenceable_or_null" | "disable_sanitizer_instrumentation" | "elementtype"
        | "flatten" | "noipa"
        | "fn_ret_thunk_extern" | "hot" | "hybrid_patchable" | "immarg" | "inaccessiblemem_or_argmemonly"
        | "inaccessiblememonly" | "inalloca" | "initializes" | "inlinehint" | "inreg" | "jumptable" | "memory"
        | "minsize" | "mustprogress" | "naked" | "nest" | "noalias" | "nobuiltin" | "nocallback" | "nocapture"
        | "nocf_check" | "nocreateundeforpoison" | "nodivergencesource" | "noduplicate" | "noext" | "nofpclass"
        | "nofree" | "noimplicitfloat" | "noinline" | "nomerge" | "nonlazybind" | "nonnull" | "nooutline"
        | "noprofile" | "norecurse" | "noredzone" | "noreturn" | "nosanitize_bounds" | "nosanitize_coverage"
        | "nosync" | "noundef" | "nounwind" | "null_pointer_is_valid" | "optdebug" | "optforfuzzing" | "optnone"
        | "optsize" | "preallocated" | "presplitcoroutine" | "range" | "readnone" | "readonly" | "returned"
        | "returns_twice" | "safestack" | "sanitize_address" | "sanitize_alloc_token" | "sanitize_hwaddress"
        | "sanitize_memory" | "sanitize_memtag" | "sanitize_numerical_stability" | "sanitize_realtime"
        | "sanitize_realtime_blocking" | "sanitize_thread" | "sanitize_type" | "shadowcallstack" | "signext"
        | "skipprofile" | "speculatable" | "speculative_load_hardening" | "sret" | "ssp" | "sspreq" | "sspstrong"
        | "strictfp" | "swiftasync" | "swifterror" | "swiftself" | "uwtable" | "vscale_range" | "willreturn"
        | "writable" | "writeonly" | "zeroext"
    )
}

impl Reader<'_> {
    #[inline]
    pub(super) fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Vec::new();
        while matches!(self.cursor.peek(), b'a'..=b'z' | b'"' | b'#') {
            let Some(attribute) = self.attribute()? else { break };
            attributes.push(attribute);
        }
        Ok(Attributes(attributes))
    }

    fn attribute(&mut self) -> Result<Option<Attribute>> {
        if self.cursor.peek() == b'"' {
            let name = self.cursor.string()?.into();
            let value = if self.cursor.eat(b'=') { Some(self.cursor.string()?.into()) } else { None };
            return Ok(Some(Attribute::Text(name, value)));
        }
        if self.cursor.peek() == b'#' && self.cursor.byte(1).is_ascii_digit() {
            self.cursor.advance(1);
            return Ok(Some(Attribute::Number(GROUP.into(), self.cursor.small_number::<u32>()?.into())));
        }
        let Some(name) = self.cursor.eat_as(|word| is_attribute(word).then_some(word)) else { return Ok(None) };
        Ok(Some(match name {
            "align" | "alignstack" | "dereferenceable" | "dereferenceable_or_null" => {
                let in_parentheses = !self.cursor.eat(b'=') && self.cursor.eat(b'(');
                let number =
                    if name == "align" { self.alignment()?.unwrap_or(1).into() } else { self.cursor.number()? };
                if in_parentheses {
                    self.cursor.expect(b')')?;
                }
                Attribute::Number(name.into(), number)
            }
            "byval" | "sret" | "byref" | "inalloca" | "preallocated" | "elementtype" => {
                if self.cursor.eat(b'(') {
                    let ty = self.ty()?;
                    self.cursor.expect(b')')?;
                    Attribute::Typed(name.into(), ty)
                } else {
                    let ty = self.take_pointee()?.ok_or_else(|| self.cursor.expected("a type in parentheses"))?;
                    Attribute::Typed(name.into(), ty)
                }
            }
            _ => match self.cursor.parenthesized()? {
                Some(details) => Attribute::Detailed(name.into(), details.into()),
                None => Attribute::Word(name.into()),
            },
        }))
    }

    /// The number after `align`. Older LLVMs wrote 0 for none.
    pub(super) fn alignment(&mut self) -> Result<Option<u32>> {
        let at = self.cursor.position();
        match u32::try_from(self.cursor.number()?) {
            Ok(0) => Ok(None),
            Ok(align) if align.is_power_of_two() => Ok(Some(align)),
            _ => Err(Error::new(at, "an alignment must be a power of two, up to the limit of 2^31")),
        }
    }

    pub(super) fn convention(&mut self) -> Result<Option<Box<str>>> {
        let start = self.cursor.at;
        let word = self.cursor.word();
        let is_numbered = word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok());
        let families = ["aarch64_", "amdgpu_", "ptx_", "spir_"];
        let is_named = word.ends_with("cc") || word.len() > 8 && families.iter().any(|prefix| word.starts_with(prefix));
        if !is_named && !is_numbered {
            return Ok(None);
        }
        self.cursor.advance(word.len());
        if word == "cc" && self.cursor.number()? == 0 || word == "ccc" {
            return Ok(None);
        }
        self.cursor.parenthesized()?;
        Ok(Some(self.cursor.since(start).into()))
    }

    pub(super) fn attribute_group(&mut self) -> Result<()> {
        self.cursor.expect(b'#')?;
        let number = self.cursor.small_number()?;
        self.cursor.expect(b'=')?;
        self.cursor.expect(b'{')?;
        let at = self.cursor.position();
        let attributes = self.attributes()?;
        if attributes.0.iter().any(|attribute| group_number(attribute).is_some()) {
            return Err(Error::new(at, "an attribute group can't refer to another"));
        }
        self.groups.entry(number).or_default().0.extend(attributes.0);
        if self.cursor.eat(b'}') { Ok(()) } else { Err(self.cursor.expected("an attribute or '}'")) }
    }

    pub(super) fn expand_attribute_groups(&mut self) -> Result<()> {
        let mut functions = std::mem::take(&mut self.module.functions);
        for function in &mut functions {
            self.expand_groups_in(&mut function.signature.attributes, self.module[function.symbol].at)?;
        }
        for index in 0..self.calls.len() {
            let (function, call) = self.calls[index];
            if let Some(inst) = functions[function].body.as_mut().map(|body| &mut body[call])
                && let at = inst.at
                && let Some(site) = inst.call_site_mut()
            {
                self.expand_groups_in(&mut site.signature.attributes, at)?;
            }
        }
        self.module.functions = functions;
        self.module.attribute_groups = self.groups.drain().collect();
        self.module.attribute_groups.sort_by_key(|&(number, _)| number);
        Ok(())
    }

    /// As in LLVM, a group that is never defined is empty.
    fn expand_groups_in(&mut self, attributes: &mut Attributes, at: Position) -> Result<()> {
        for attribute in std::mem::take(&mut attributes.0) {
            let Some(number) = group_number(&attribute) else {
                attributes.0.push(attribute);
                continue;
            };
            let group = self.groups.get(&number).map_or(&[][..], |group| &group.0);
            attributes.0.extend_from_slice(group);
            self.expand(group.iter().map(memory_of).sum(), at)?;
        }
        Ok(())
    }
}

fn group_number(attribute: &Attribute) -> Option<u32> {
    match attribute {
        Attribute::Number(name, number) if &**name == GROUP => Some(*number as u32),
        _ => None,
    }
}

fn memory_of(attribute: &Attribute) -> u64 {
    let value =
        if let Attribute::Text(_, Some(text)) | Attribute::Detailed(_, text) = attribute { text.len() } else { 0 };
    (size_of::<Attribute>() + attribute.name().len() + value) as u64
}

/// Refuses `#0` where it would never be expanded.
pub fn without_groups(attributes: Attributes, at: Position) -> Result<Attributes> {
    if attributes.0.iter().any(|attribute| group_number(attribute).is_some()) {
        return Err(Error::new(at, "an attribute group belongs after the parameters"));
    }
    Ok(attributes)
}
