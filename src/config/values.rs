//! The types of settings that are more than a plain number or text.

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use serde::Deserialize;

/// A limit on a count. 0 means that there is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Limit(pub u32);

impl Limit {
    /// Converts a limit in MiB to bytes. Returns `None` if there is no limit.
    pub fn bytes(self) -> Option<i64> {
        self.get().map(|size| i64::from(size) << 20)
    }

    /// Returns the limit, or `None` if there is none.
    pub fn get(self) -> Option<u32> {
        (self.0 > 0).then_some(self.0)
    }

    /// Returns whether `used` leaves no room for one more.
    pub fn is_reached(self, used: usize) -> bool {
        self.get().is_some_and(|limit| used >= limit as usize)
    }
}

/// A period that is written as a number of days. 0 means for ever, and is read as `None`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Days(pub Option<Duration>);

impl TryFrom<f64> for Days {
    type Error = &'static str;

    fn try_from(days: f64) -> Result<Self, Self::Error> {
        if !(0.0..=100_000.0).contains(&days) {
            return Err("it is a number of days up to 100000, or 0 for ever");
        }
        if days == 0.0 {
            return Ok(Self(None));
        }

        Ok(Self(Some(Duration::from_secs_f64(days * 86_400.0))))
    }
}

/// An address, or a range of them in CIDR form.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text
            .trim()
            .parse()
            .or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| {
            format!("`{text}` is neither an IP address nor a range such as 10.0.0.0/8")
        })
    }
}

/// Converts a setting in seconds to a duration.
pub fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
