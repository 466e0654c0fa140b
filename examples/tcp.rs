//! No HTTP: connects to a service that is still starting.

use retry_runtime::retry;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

#[retry(max = 8, base = "100ms", cap = "1s", timeout = "2s", idempotent)]
async fn greeting(address: SocketAddr) -> io::Result<String> {
    let mut greeting = String::new();
    TcpStream::connect(address).await?.read_to_string(&mut greeting).await?;
    Ok(greeting)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    flaky::show_logs();
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    let service = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        socket.listen(1)?.accept().await?.0.write_all(b"ready").await
    };
    let (greeting, ()) = tokio::try_join!(greeting(address), service)?;
    anyhow::ensure!(greeting == "ready", "got {greeting:?}");
    println!("=> {greeting}");
    Ok(())
}
