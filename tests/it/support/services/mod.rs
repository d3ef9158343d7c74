//! Real servers that a test starts on loopback.

pub mod database_proxy;
pub mod forge;
pub mod identity_provider;
pub mod nginx;
mod node_service;
pub mod oauth;
pub mod postgres;
pub mod redis_and_s3;
pub mod smtp;
