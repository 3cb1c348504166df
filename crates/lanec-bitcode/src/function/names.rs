//! The names of a function's values and blocks. Records use them before they are defined, so they are settled first.

use super::calls::CallHead;
use super::code;
use crate::spelling;
use crate::stream::{Block, BlockId, Record};
use crate::types::{Kind, Signature, Types};
use crate::{constants, damaged, entry, unknown};
use lanec_ir::Result;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Each name has its `%`.
pub struct Names {
    pub params: Vec<Rc<str>>,
    results: Vec<Rc<str>>,
    /// The number of the first result as a value. It follows the parameters and the constants.
    first_result: u64,
    pub blocks: Vec<Rc<str>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Named {
    Value(u64),
    Block(u64),
}

impl Names {
    pub fn read(body: &Block, signature: &Signature, first_param: usize, types: &Types) -> Result<Self> {
        let mut given = given_names(body)?;
        let mut count = 0;
        let mut name = |named: Named| -> Rc<str> {
            given.remove(&named).unwrap_or_else(|| {
                count += 1;
                format!("%{}", count - 1).into()
            })
        };
        let param_ids = first_param as u64..(first_param + signature.params.len()) as u64;
        let mut names = Self {
            first_result: param_ids.end + constants::count(body) as u64,
            params: param_ids.map(|id| name(Named::Value(id))).collect(),
            results: Vec::new(),
            blocks: Vec::new(),
        };
        let mut starts_block = true;
        for record in body.records.iter().filter(|record| code::is_instruction(record.code)) {
            if starts_block {
                names.blocks.push(name(Named::Block(names.blocks.len() as u64)));
            }
            if has_result(record, types)? {
                names.results.push(name(Named::Value(names.first_result + names.results.len() as u64)));
            }
            starts_block = code::is_terminator(record.code);
        }
        Ok(names)
    }

    /// By its number as a value.
    pub fn result(&self, id: u64) -> Result<&Rc<str>> {
        let found = self.results.get(id.wrapping_sub(self.first_result) as usize);
        found.ok_or_else(|| damaged(format!("value {id} doesn't exist")))
    }

    pub fn block(&self, index: u64) -> Result<&str> {
        entry(&self.blocks, index, "block").map(|name| &**name)
    }
}

fn given_names(body: &Block) -> Result<FxHashMap<Named, Rc<str>>> {
    let names = body.records_in(BlockId::VALUE_NAMES).map(|record| {
        let mut fields = record.fields();
        let named = match record.code {
            1 => Named::Value(fields.next()?),
            2 => Named::Block(fields.next()?),
            code => return Err(unknown("kind of name", code)),
        };
        Ok((named, spelling::name('%', &fields.text()?).into()))
    });
    names.collect()
}

fn has_result(record: &Record, types: &Types) -> Result<bool> {
    if !matches!(record.code, code::CALL | code::INVOKE | code::CALL_BRANCH) {
        return Ok(!code::never_has_result(record.code));
    }
    let ty = types.get(CallHead::read(record.code, &mut record.fields())?.function_type)?;
    Ok(!matches!(ty.signature()?.result.kind(), Kind::Void))
}
