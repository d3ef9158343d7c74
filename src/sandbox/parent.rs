//! The thread that starts every sandbox, and lasts as long as the process.
//!
//! A sandbox dies with the thread that started it. The runtime's threads come and go, its workers too once a commit has blocked one.

use std::io;
use std::sync::{LazyLock, mpsc};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

type Order = (Command, Handle, oneshot::Sender<io::Result<Child>>);

static ORDERS: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
    let (orders, taken) = mpsc::channel::<Order>();
    std::thread::spawn(move || {
        for (mut command, runtime, answer) in taken {
            let _entered = runtime.enter();
            // The caller may have left.
            let _ = answer.send(command.spawn());
        }
    });

    orders
});

pub(super) async fn spawn(command: Command) -> io::Result<Child> {
    let (answer, answered) = oneshot::channel();
    // If it is not taken, `answer` is dropped with it.
    let _ = ORDERS.send((command, Handle::current(), answer));
    answered.await.map_err(io::Error::other)?
}
