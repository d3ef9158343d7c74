//! Looks up TXT records.

use std::net::SocketAddr;

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::proto::rr::RData;

/// Asks `server`, else the system's. Nothing is cached, since whoever asks has just changed the record.
pub async fn txt_records(name: &str, server: Option<SocketAddr>) -> Result<Vec<String>, NetError> {
    let resolver = match server {
        Some(address) => {
            let mut server = NameServerConfig::udp_and_tcp(address.ip());
            server
                .connections
                .iter_mut()
                .for_each(|connection| connection.port = address.port());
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

    let text = |data: &RData| {
        if let RData::TXT(text) = data {
            Some(text.to_string())
        } else {
            None
        }
    };

    Ok(found
        .answers()
        .iter()
        .filter_map(|record| text(&record.data))
        .collect())
}
