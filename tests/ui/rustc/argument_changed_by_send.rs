use retry_runtime::retry;

pub struct Outbox(u32);

impl Outbox {
    fn send(&mut self) {
        self.0 += 1;
    }
}

#[retry(idempotent)]
pub async fn flush(outbox: Outbox) -> std::io::Result<()> {
    outbox.send();
    Ok(())
}

fn main() {}
