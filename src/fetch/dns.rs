//! Looks up TXT records.

use std::net::SocketAddr;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::proto::rr::RData;

/// Returns the TXT records of `name`, from `server` or else from the system's resolver. Nothing is
/// cached, because the caller has just changed the record.
pub async fn txt_records(name: &str, server: Option<SocketAddr>) -> Result<Vec<String>, NetError> {
    let resolver = match server {
        Some(address) => {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            for connection in &mut server.connections {
                connection.port = address.port();
            }
            TokioResolver::builder_with_config(
                ResolverConfig::from_name_servers(vec![server]),
                Default::default(),
            )
        }
        None => TokioResolver::builder_tokio()?,
    };

    let found = match resolver.build()?.txt_lookup(format!("{name}.")).await {
        Err(error) if error.is_no_records_found() => return Ok(Vec::new()),
        found => found?,
    };

    let mut records = Vec::new();
    for record in found.answers() {
        if let RData::TXT(text) = &record.data {
            records.push(text.to_string());
        }
    }
    Ok(records)
}
