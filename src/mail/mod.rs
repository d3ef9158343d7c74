//! Outgoing mail. `letters` writes the messages, the store queues them, and `sender` hands them to
//! the SMTP server.

mod letters;
mod sender;

pub use self::letters::Letters;
pub use self::sender::MailSender;
