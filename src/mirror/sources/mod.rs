//! Reads a command's output, journals and transcripts line by line, and decodes what they say.

mod files;
mod journal;
mod lines;
mod pipes;
mod record;
mod tail;
mod transcriber;

pub use self::files::SourceFiles;
pub use self::pipes::PipeDecoder;
pub use self::tail::open_regular_file;
