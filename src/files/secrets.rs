//! The one definition of a file that looks like a secret.

use super::Files;
use crate::blob::BlobError;
use crate::protocol::{Digest, ProjectPath};
use crate::redact;

impl Files {
    /// Whether the file looks like a secret, by its name or by its content.
    pub async fn is_secret(&self, path: &ProjectPath, hash: &Digest) -> Result<bool, BlobError> {
        if is_named_secret(path) {
            return Ok(true);
        }

        let scan = async { Ok(redact::holds_key(&String::from_utf8_lossy(&self.get(hash).await?))) };
        self.scanned.get_or_insert_async(hash, scan).await
    }
}

fn is_named_secret(path: &ProjectPath) -> bool {
    let (name, extension) = (path.file_name().to_lowercase(), path.extension().to_lowercase());
    match extension.as_str() {
        "example" | "sample" | "template" | "pub" => false,
        "env" | "pem" | "key" | "p12" | "pfx" | "jks" | "keystore" | "netrc" => true,
        _ => [".env", "id_rsa", "id_ecdsa", "id_ed25519"].iter().any(|start| name.starts_with(start)),
    }
}
