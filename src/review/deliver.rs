//! Sends a write at most once in effect, and looks up an outcome that is unknown.

use std::time::Duration;

use super::{Error, OpenWrite, Session};
use crate::backend::{self, Attempt, Intent, Landed, Observer, Resend, Verdict};

const MAX_RESENDS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);

/// What became of a write whose answer was lost. Each string is the evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Settlement {
    Landed(Landed),
    /// It did not land, and no longer can.
    NotLanded(String),
    Overtaken(String),
    /// It is not there so far, and may still land. It stays in the journal.
    NotYet(String),
    /// The look-up failed. It stays in the journal.
    Unknown(String),
}

impl Settlement {
    /// As `recover` prints it.
    pub fn verdict(&self) -> &'static str {
        match self {
            Self::Landed(_) => "landed",
            Self::NotLanded(_) => "not_landed",
            Self::Overtaken(_) => "overtaken",
            Self::NotYet(_) => "not_landed_so_far",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn evidence(&self) -> &str {
        match self {
            Self::Landed(landed) => &landed.summary,
            Self::NotLanded(text) | Self::Overtaken(text) | Self::NotYet(text) | Self::Unknown(text) => text,
        }
    }

    pub fn is_final(&self) -> bool {
        !matches!(self, Self::NotYet(_) | Self::Unknown(_))
    }
}

impl Session {
    /// Syncs the intent to the journal, then sends it. A lost answer is looked up at once.
    pub async fn write(&self, intent: Intent, observer: &Observer) -> Result<Landed, Error> {
        let write = self.journal.record(self.backend.location(), intent)?;
        let cause = match self.backend.send(&write.attempt, observer).await {
            Err(backend::Error::Unknown { message }) => message,
            answer => {
                write.close();
                return Ok(answer?);
            }
        };
        let summary = write.attempt.intent.summary.clone();
        let error = match self.settle(write, false, observer).await {
            Settlement::Landed(landed) => return Ok(landed),
            Settlement::NotLanded(evidence) => {
                backend::Error::refused("not_landed", format!("{cause}; {evidence}"))
            }
            Settlement::Overtaken(message) => {
                backend::Error::Stale { code: "overtaken".into(), message, instead: None }
            }
            Settlement::NotYet(evidence) | Settlement::Unknown(evidence) => backend::Error::Unknown {
                message: format!(
                    "the outcome of \"{summary}\" is unknown ({cause}; {evidence}); run tiebreak recover to settle it"
                ),
            },
        };
        Err(error.into())
    }

    /// Looks the write up, and resends it only if that is safe or if the user insists.
    /// A final answer takes it out of the journal.
    pub async fn settle(&self, write: OpenWrite, insist: bool, observer: &Observer) -> Settlement {
        let resends = match write.attempt.intent.resend {
            Resend::Safe => MAX_RESENDS,
            Resend::Ask => insist.into(),
        };
        let settlement = self.pursue(&write.attempt, resends, observer).await;
        if settlement.is_final() {
            write.close();
        }
        settlement
    }

    /// Looks the write up, and sends nothing. A final answer takes it out of the journal.
    pub async fn inquire(&self, write: OpenWrite, observer: &Observer) -> Settlement {
        let settlement = self.look_up(&write.attempt, observer).await;
        if settlement.is_final() {
            write.close();
        }
        settlement
    }

    async fn pursue(&self, attempt: &Attempt, resends: u32, observer: &Observer) -> Settlement {
        let mut found = self.look_up(attempt, observer).await;
        for resend in 0..resends {
            if !matches!(found, Settlement::NotYet(_)) {
                break;
            }
            observer.note(format!("not landed so far; sending it again ({} of {resends})", resend + 1));
            let refusal = match self.backend.send(attempt, observer).await {
                Ok(landed) => return Settlement::Landed(Landed { recovered: true, ..landed }),
                Err(backend::Error::Unknown { .. }) => {
                    tokio::time::sleep(FIRST_PAUSE * 2u32.pow(resend)).await;
                    None
                }
                Err(refusal) => Some(refusal),
            };
            // Also after a refusal: what refused the resend may be the first attempt, landing late.
            found = self.look_up(attempt, observer).await;
            match (&found, refusal) {
                (Settlement::NotYet(_), Some(backend::Error::Stale { message, .. })) => {
                    return Settlement::Overtaken(message);
                }
                (Settlement::NotYet(evidence), Some(refusal)) => {
                    return Settlement::NotYet(format!("{evidence}; sending it again failed: {refusal}"));
                }
                _ => {}
            }
        }
        found
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Settlement {
        observer.note(format!("no answer; looking up whether \"{}\" landed", attempt.intent.summary));
        match self.backend.look_up(attempt, observer).await {
            Ok(Verdict::Landed(landed)) => Settlement::Landed(Landed { recovered: true, ..landed }),
            Ok(Verdict::NotYet(evidence)) => Settlement::NotYet(evidence),
            Ok(Verdict::Abandoned(evidence)) => Settlement::NotLanded(evidence),
            Ok(Verdict::Overtaken(evidence)) => Settlement::Overtaken(evidence),
            Err(error) => Settlement::Unknown(format!("the look-up failed: {error}")),
        }
    }
}
