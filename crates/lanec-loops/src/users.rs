//! The instructions that use each value.

use lanec_ir::{Body, Value};

pub struct Users {
    /// Where each value's users start in `users`, and where the last one's end.
    starts: Vec<u32>,
    users: Vec<Value>,
}

impl Users {
    pub fn new(body: &Body) -> Self {
        let mut starts = body.use_counts();
        starts.push(0);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut users = vec![Value(0); total as usize];
        for user in body.insts() {
            for arg in &body[user].args {
                starts[arg.index()] -= 1;
                users[starts[arg.index()] as usize] = user;
            }
        }
        Self { starts, users }
    }

    /// One entry for each use.
    pub fn of(&self, value: Value) -> &[Value] {
        &self.users[self.starts[value.index()] as usize..self.starts[value.index() + 1] as usize]
    }
}
