//! What callers get now: each branch with traffic, and the version at its tip.

use std::cmp::Reverse;
use std::sync::Arc;

use futures_util::future::try_join_all;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::backend::{self, Backend, Observer, gather};
use crate::model::{Deployment, Version, short};
use crate::ui::canvas::{Canvas, take_top};
use crate::ui::widgets::{Fetched, cell, describe_version, widest};

const MOST_SHOWN: usize = 3;

pub struct Serving {
    pub branch: String,
    pub share: u32,
    pub version: Option<Version>,
}

pub type Live = Fetched<Vec<Serving>>;

pub async fn read_deployments(
    backend: &Arc<dyn Backend>,
    limit: usize,
    observer: &Observer,
) -> backend::Result<Vec<Deployment>> {
    gather(limit, |paging| async move { backend.deployments(&paging, observer).await }).await
}

/// The largest share first. Empty on a backend without deployments.
pub async fn read_live(backend: Arc<dyn Backend>, observer: Observer) -> backend::Result<Vec<Serving>> {
    if !backend.capabilities().deployments {
        return Ok(Vec::new());
    }
    let (backend, observer) = (&backend, &observer);
    let traffic = read_deployments(backend, 1, observer).await?.pop().unwrap_or_default().traffic;
    let serving = traffic.into_iter().map(|(branch, share)| async move {
        let name = Some(branch.as_str());
        let mut tip = gather(1, |paging| async move { backend.log(name, &paging, observer).await }).await?;
        Ok::<_, backend::Error>(Serving { branch, share, version: tip.pop() })
    });
    let mut serving = try_join_all(serving).await?;
    serving.sort_by_key(|serving| Reverse(serving.share));
    Ok(serving)
}

/// Takes a row for each of the largest shares off the top of `area`.
pub fn draw_live(live: &Live, canvas: &mut Canvas, area: &mut Rect) {
    let (theme, serving) = (canvas.theme, live.items());
    let shown = &serving[..serving.len().min(MOST_SHOWN)];
    let width = widest(shown.iter().map(|serving| &serving.branch)).min(area.width / 4);
    for (index, Serving { branch, share, version }) in shown.iter().enumerate() {
        let mut row = take_top(area, 1);
        cell(canvas, &mut row, 7, Span::styled(if index == 0 { " ● live" } else { "" }, theme.good));
        canvas.put(&mut row, Span::styled(format!("{share:>3}% "), theme.strong));
        cell(canvas, &mut row, width, Span::styled(branch, theme.ours));
        if index + 1 == MOST_SHOWN && serving.len() > MOST_SHOWN {
            let more = format!(" and {} more ", serving.len() - MOST_SHOWN);
            canvas.put_right(&mut row, Span::styled(more, theme.dim));
        }
        let Some(version) = version else { continue };
        let id = Span::styled(format!("{} ", short(&version.id)), theme.accent);
        canvas.put(&mut row, vec![id, version.subject().into()]);
        let who = format!("  {} ", describe_version(version).1);
        if widest([&who]) <= row.width {
            canvas.put_right(&mut row, Span::styled(who, theme.dim));
        }
    }
}
