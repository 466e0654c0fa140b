//! An nginx on loopback, in a folder of its own.

use anyhow::ensure;
use std::net::SocketAddr;
use std::process::{Child, Command};
use std::time::Duration;
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep};

pub struct Nginx {
    process: Child,
    pub folder: TempDir,
    pub address: SocketAddr,
}

pub fn is_installed() -> bool {
    Command::new("nginx").arg("-v").output().is_ok()
}

impl Nginx {
    /// It logs to the file `requests`, and `location` may use the limit `all`, of 50 a second.
    pub async fn start(location: &str) -> anyhow::Result<Self> {
        let (folder, address) =
            (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0").await?.local_addr()?);
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{ worker_connections 1000; }}
             http {{ access_log requests; {temporary} limit_req_zone $server_port zone=all:1m rate=50r/s;
               server {{ listen {address} backlog=1024; location / {{ {location} }} }} }}"
        );
        std::fs::write(folder.path().join("nginx.conf"), settings)?;
        let mut command = Command::new("nginx");
        command.arg("-p").arg(folder.path()).args(["-c", "nginx.conf", "-e", "errors"]);
        let (nginx, started) =
            (Self { process: command.spawn()?, folder, address }, Instant::now());
        while TcpStream::connect(address).await.is_err() {
            ensure!(started.elapsed() < Duration::from_secs(5), "nginx did not start");
            sleep(Duration::from_millis(10)).await;
        }
        Ok(nginx)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
