//! Sizes and times as people and Slurm write them.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    #[error("`{0}` is not a Slurm memory size: a whole number of MiB, or with K, M, G or T")]
    Memory(String),
    #[error("`{0}` is not a Slurm time: MINUTES, M:S, H:M:S, D-H, D-H:M or D-H:M:S")]
    Time(String),
    #[error("`{0}` is not a size such as 4096, 540MB or 1GiB, below 1 EiB")]
    Bytes(String),
    #[error("`{0}` is not a count from 1 to 10^15, such as 50000, 125M or 7B")]
    Count(String),
}

/// `1.5 GiB`.
pub fn bytes(count: u64) -> String {
    bytesize::ByteSize(count).display().iec().to_string()
}

/// A size in bytes. `1GB` is decimal, `1GiB` is binary, and so is a bare `1G`, as in Slurm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let is_bare = text.ends_with(['k', 'K', 'm', 'M', 'g', 'G', 't', 'T']);
        let size =
            format!("{text}{}", if is_bare { "iB" } else { "" }).parse::<bytesize::ByteSize>();
        size.ok()
            .filter(|size| size.0 < bytesize::EIB)
            .map(|size| Self(size.0))
            .ok_or_else(|| UnitError::Bytes(text.to_owned()))
    }
}

impl fmt::Display for Bytes {
    /// Exactly, in the largest unit that divides it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use bytesize::{GB, GIB, KB, KIB, MB, MIB};
        let units = [(GIB, "GiB"), (GB, "GB"), (MIB, "MiB"), (MB, "MB"), (KIB, "KiB"), (KB, "kB")];
        let (size, unit) = units
            .into_iter()
            .find(|&(size, _)| self.0 > 0 && self.0.is_multiple_of(size))
            .unwrap_or((1, ""));
        write!(f, "{}{unit}", self.0 / size)
    }
}

/// A large number, as model sizes are written: `125M`, `7B`, `1.3e9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Count {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let number = text.replace('_', "").to_ascii_uppercase();
        let suffixes = [('K', "e3"), ('M', "e6"), ('B', "e9"), ('G', "e9"), ('T', "e12")];
        let scaled = suffixes
            .iter()
            .find_map(|(suffix, power)| Some(format!("{}{power}", number.strip_suffix(*suffix)?)));
        // Whole numbers this small are exact as floats.
        let count = scaled
            .unwrap_or(number)
            .parse::<f64>()
            .ok()
            .filter(|count| (1.0..=1e15).contains(count) && count.fract() == 0.0);
        count.map(|count| Self(count as u64)).ok_or_else(|| UnitError::Count(text.to_owned()))
    }
}

/// Memory as Slurm reads it: binary units, MiB when there is none, rounded up to a whole MiB.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Mebibytes(pub u64);

impl From<u64> for Mebibytes {
    fn from(size: u64) -> Self {
        Self(size)
    }
}

impl FromStr for Mebibytes {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = text[..text.len() - unit.len()].parse::<u64>().ok();
        let size = number.and_then(|number| match unit.to_ascii_uppercase().as_str() {
            "K" | "KB" => Some(number.div_ceil(1 << 10)),
            "" | "M" | "MB" => Some(number),
            "G" | "GB" => number.checked_mul(1 << 10),
            "T" | "TB" => number.checked_mul(1 << 20),
            _ => None,
        });
        size.map(Self).ok_or_else(|| UnitError::Memory(text.to_owned()))
    }
}

impl fmt::Display for Mebibytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}M", self.0)
    }
}

/// A time limit as Slurm reads it, rounded up to minutes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub enum TimeLimit {
    Minutes(u64),
    Unlimited,
}

impl FromStr for TimeLimit {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let Seconds(seconds) = text.parse()?;
        Ok(seconds.map_or(Self::Unlimited, |seconds| Self::Minutes(seconds.div_ceil(60))))
    }
}

/// A time as Slurm writes it, to the second. Nothing is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seconds(pub Option<u64>);

impl FromStr for Seconds {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        if ["unlimited", "infinite", "-1"].contains(&text.to_ascii_lowercase().as_str()) {
            return Ok(Self(None));
        }
        let wrong = || UnitError::Time(text.to_owned());
        let number = |field: &str| field.parse::<u32>().map(u64::from).map_err(|_| wrong());
        let (days, clock) = match text.split_once('-') {
            Some((days, clock)) => (Some(number(days)?), clock),
            None => (None, text),
        };
        let fields: Vec<u64> = clock.split(':').map(number).try_collect()?;
        let (hours, minutes, seconds) = match (days, fields.as_slice()) {
            (None, &[minutes]) => (0, minutes, 0),
            (None, &[minutes, seconds]) => (0, minutes, seconds),
            (Some(_), &[hours]) => (hours, 0, 0),
            (Some(_), &[hours, minutes]) => (hours, minutes, 0),
            (_, &[hours, minutes, seconds]) => (hours, minutes, seconds),
            _ => return Err(wrong()),
        };
        let total = ((days.unwrap_or(0) * 24 + hours) * 60 + minutes) * 60 + seconds;
        Ok(Self(Some(total).filter(|&total| total > 0)))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(seconds) = self.0 else { return f.write_str("UNLIMITED") };
        write!(f, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    }
}

impl fmt::Display for TimeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self::Minutes(minutes) = self else { return f.write_str("UNLIMITED") };
        if minutes >= 24 * 60 {
            write!(f, "{}-", minutes / (24 * 60))?;
        }
        write!(f, "{:02}:{:02}:00", minutes / 60 % 24, minutes % 60)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurm_memory_is_binary_and_whole() {
        let read = |text: &str| text.parse::<Mebibytes>().ok().map(|size| size.0);
        assert_eq!(
            [read("16000"), read("2g"), read("1GB"), read("1025K")],
            [16000, 2048, 1024, 2].map(Some)
        );
        assert_eq!([read("1.5G"), read("1GiB"), read("")], [None; 3]);
    }

    #[test]
    fn slurm_times_round_up_to_minutes() {
        let read = |text: &str| text.parse::<TimeLimit>().map(|time| time.to_string());
        assert_eq!(read("90").unwrap(), "01:30:00");
        assert_eq!(read("1:01").unwrap(), "00:02:00");
        assert_eq!(read("1-2").unwrap(), "1-02:00:00");
        assert_eq!(read("0").unwrap(), "UNLIMITED");
        assert_eq!(read("1h"), Err(UnitError::Time("1h".into())));
    }
}
