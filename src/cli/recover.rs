//! `tiebreak recover`: settles every write in the journal that it can reach.

use clap::Args;
use serde_json::json;
use uuid::Uuid;

use super::answer::{Answer, Exit, Failure, progress, warn};
use super::connect::Context;
use crate::backend::{Landed, Observer, Resend};
use crate::model::Count;
use crate::review::{Session, Settlement, Unsettled};

#[derive(Debug, Args)]
pub struct RecoverArgs {
    /// Send this write again if it is still not there, although it could then apply twice
    #[arg(long, value_name = "ID")]
    resend: Vec<Uuid>,
    /// Take this write out of the journal without settling it
    #[arg(long, value_name = "ID")]
    dismiss: Vec<Uuid>,
}

pub fn mention_unsettled(session: &Session) {
    let here = session.backend.location();
    let count = session.journal.unsettled().iter().flatten().filter(|write| write.location == here).count();
    if count > 0 {
        warn(&format!(
            "{} here ended with an unknown outcome; run tiebreak recover",
            Count(count, "earlier write")
        ));
    }
}

pub async fn run(context: &Context, args: RecoverArgs) -> Result<Answer, Failure> {
    let records = context.journal.unsettled();
    let listed = |id: &&Uuid| records.iter().flatten().any(|write| write.intent.id == **id);
    if let Some(id) = args.resend.iter().chain(&args.dismiss).find(|id| !listed(id)) {
        return Err(Failure::refused(
            "unknown_write",
            format!("no unsettled write has the id {id}; tiebreak recover lists them"),
        ));
    }
    let observer = progress();
    let (mut rows, mut lines, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    for record in records {
        let write = match record {
            Ok(write) => write,
            Err(error) => {
                rows.push(json!({"verdict": "unknown", "version": null, "evidence": error.to_string()}));
                lines.push(format!("unknown: {error}"));
                exit = Exit::Unknown;
                continue;
            }
        };
        let Unsettled { location, intent } = &write;
        let (verdict, evidence, landed) = if args.dismiss.contains(&intent.id) {
            context.journal.claim(&write)?.into_iter().for_each(|open| open.close());
            ("dismissed", "taken out of the journal, unsettled".into(), Landed::default())
        } else {
            let Some(settlement) =
                settle(context, &write, args.resend.contains(&intent.id), &observer).await?
            else {
                continue;
            };
            let mut evidence = settlement.evidence().to_string();
            if !settlement.is_final() {
                exit = Exit::Unknown;
                evidence += &next_step(&write, &settlement);
            }
            let verdict = settlement.verdict();
            (
                verdict,
                evidence,
                if let Settlement::Landed(landed) = settlement { landed } else { Landed::default() },
            )
        };
        lines.push(format!("{}: {} ({location})", verdict.replace('_', " "), intent.summary));
        lines.push(format!("  {evidence}"));
        lines.extend(landed.notes.iter().flat_map(|note| note.lines()).map(|line| format!("  {line}")));
        let mut row = json!({
            "id": intent.id, "verdict": verdict, "version": landed.version, "intent": intent.summary,
            "location": location.to_string(), "evidence": evidence, "notes": landed.notes,
        });
        // A proposal's or an agent's `id` must not take the place of the write's.
        for (name, value) in landed.fields.into_iter().filter(|(name, _)| name != "id") {
            row[name] = value;
        }
        rows.push(row);
    }
    if lines.is_empty() {
        lines.push("Nothing to recover.".into());
    }
    Ok(Answer::new(&json!({"writes": rows}), lines).exiting(exit))
}

/// `None` if another copy has taken the write meanwhile.
async fn settle(
    context: &Context,
    write: &Unsettled,
    insist: bool,
    observer: &Observer,
) -> Result<Option<Settlement>, Failure> {
    let Some(open) = context.journal.claim(write)? else { return Ok(None) };
    Ok(Some(match context.session_at(&write.location) {
        Ok(session) => session.settle(open, insist, observer).await,
        Err(failure) => Settlement::Unknown(failure.message().into()),
    }))
}

fn next_step(write: &Unsettled, settlement: &Settlement) -> String {
    let id = write.intent.id;
    match (settlement, write.intent.resend) {
        (Settlement::NotYet(_), Resend::Ask) => {
            format!("; it may still land, so look again later, or choose --resend {id} or --dismiss {id}")
        }
        _ => format!("; try again later, or give it up with --dismiss {id}"),
    }
}
