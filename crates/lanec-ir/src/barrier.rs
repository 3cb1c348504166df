//! Inline assembly with no instructions in it, which programs use to hide a value or memory from the optimiser.

/// It counts as reading and writing all memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// As it was written, from `asm` to the constraints.
    pub spelling: Box<str>,
    /// For the result, or each of its members if there are several, the argument that it repeats.
    pub outputs: Box<[u32]>,
    /// The outputs that go to memory, each as the arguments of a store: the value, and the address.
    pub stores: Box<[[u32; 2]]>,
}

impl Barrier {
    /// `None` if the assembly holds more than blanks and comments, or an output isn't simply an input.
    pub fn new(spelling: &str, code: &[u8], constraints: &str) -> Option<Self> {
        let is_blank = |line: &str| line.is_empty() || line.starts_with("# ") || line.starts_with("//");
        if !std::str::from_utf8(code).ok()?.lines().map(str::trim).all(is_blank) {
            return None;
        }
        let operands: Vec<&str> =
            constraints.split(',').filter(|each| !each.is_empty() && !each.starts_with('~')).collect();
        let is_result = |operand: &str| operand.starts_with('=') && !operand.contains('*');
        let arguments = || operands.iter().filter(|operand| !is_result(operand));
        let mut outputs = Vec::new();
        let mut stores = Vec::new();
        for (number, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.starts_with('=')) {
            let is_tied = |input: &&str| input.split('|').all(|choice| choice.parse() == Ok(number));
            match (is_result(operand), arguments().position(is_tied)) {
                (true, Some(argument)) => outputs.push(argument as u32),
                // Memory that nothing writes keeps its contents.
                (false, None) => {}
                (false, Some(argument)) => {
                    let address = operands[..number].iter().filter(|operand| !is_result(operand)).count();
                    stores.push([argument as u32, address as u32]);
                }
                (true, None) => return None,
            }
        }
        Some(Self { spelling: spelling.into(), outputs: outputs.into(), stores: stores.into() })
    }
}
