//! What an app gets from its host: access and data. There is no HTTP here.
