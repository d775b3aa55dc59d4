//! A split of traffic: changing one share, and drawing them all as bars.

use std::cmp::Reverse;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::model::{Traffic, TrafficChange};
use crate::ui::canvas::{Canvas, cells};
use crate::ui::theme::Theme;
use crate::ui::widgets::{Page, shorten_path, widest};

pub const WHOLE: u32 = 100;

/// Gives `branch` this share, and the others the rest in the proportions that they have. If no other
/// has any, the rest goes to `heir`.
pub fn with_share(traffic: &Traffic, branch: &str, share: u32, heir: &str) -> Traffic {
    let share = share.min(WHOLE);
    let mut others = traffic.clone();
    others.retain(|name, share| name != branch && *share > 0);
    if others.is_empty() && share < WHOLE {
        others.insert(heir.into(), 1);
    }
    let (mut weight, mut rest): (u64, u64) =
        (others.values().copied().map(u64::from).sum(), (WHOLE - share).into());
    // Each takes its part of what is left, so the roundings add up.
    for share in others.values_mut() {
        let part = (rest * u64::from(*share) + weight / 2) / weight;
        (weight, rest) = (weight - u64::from(*share), rest - part);
        *share = part as u32;
    }
    others.insert(branch.into(), share);
    others.retain(|_, share| *share > 0);
    others
}

/// `main 90% · canary 10%`
pub fn spell(traffic: &Traffic) -> String {
    let shares = by_share(traffic).into_iter().map(|branch| format!("{branch} {}%", traffic[branch]));
    shares.collect::<Vec<_>>().join(" · ")
}

/// The branches, the largest share first.
pub fn by_share(traffic: &Traffic) -> Vec<&String> {
    let mut branches: Vec<_> = traffic.keys().collect();
    branches.sort_by_key(|branch| Reverse(traffic[*branch]));
    branches
}

/// The widths of the columns, for the room that there is.
pub struct Bars {
    name: usize,
    bar: usize,
}

impl Bars {
    pub fn new<'a>(names: impl Iterator<Item = &'a String>, width: u16) -> Self {
        /// The two figures, the arrow, the difference and the gaps.
        const FIXED: usize = 24;
        let width = usize::from(width);
        let name = usize::from(widest(names)).max(6).min(width / 3);
        Self { name, bar: (width.saturating_sub(name + FIXED) / 2).clamp(4, 40) }
    }

    pub fn heading(&self, theme: &Theme) -> Line<'static> {
        let text = format!("{:name$}  {:bar$}proposed", "", "now", name = self.name, bar = self.bar + 9);
        Line::styled(text, theme.dim)
    }

    /// Any share above zero shows.
    fn bar(&self, share: u32, style: Style, theme: &Theme) -> [Span<'static>; 3] {
        let filled = (share.min(WHOLE) as usize * self.bar).div_ceil(WHOLE as usize);
        let empty = Span::styled("▁".repeat(self.bar - filled), theme.border);
        [Span::styled("▇".repeat(filled), style), empty, format!(" {share:>3}%").into()]
    }

    pub fn row(&self, branch: &str, change: &TrafficChange, theme: &Theme) -> Line<'static> {
        let [before, after] =
            [&change.before, &change.after].map(|it| it.get(branch).copied().unwrap_or_default());
        let name = shorten_path(branch, self.name);
        let padding = " ".repeat(self.name.saturating_sub(name.width()) + 2);
        let mut line = Line::from(name + &padding);
        line.extend(self.bar(before, theme.good, theme));
        line.push_span(Span::styled("  → ", theme.dim));
        line.extend(self.bar(after, if before == after { theme.dim } else { theme.accent }, theme));
        if before != after {
            line.push_span(Span::styled(
                format!("  {:+}", i64::from(after) - i64::from(before)),
                theme.warning,
            ));
        }
        line
    }
}

/// The present split beside the proposed one, for the Submit screen.
pub fn add_bars(page: &mut Page, canvas: &Canvas, change: &TrafficChange, width: u16) {
    let mut names = by_share(&change.before);
    names.extend(by_share(&change.after).into_iter().filter(|name| !change.before.contains_key(*name)));
    let bars = Bars::new(names.iter().copied(), width);
    page.line(bars.heading(canvas.theme));
    names.into_iter().for_each(|name| page.line(bars.row(name, change, canvas.theme)));
    page.gap();
}

/// The rows that a list of `count` branches may take from `area`, with its heading and frame.
pub fn room_for(count: usize, area: Rect) -> u16 {
    cells(count + 3).min(area.height * 2 / 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(shares: &[(&str, u32)]) -> Traffic {
        shares.iter().map(|(name, share)| (name.to_string(), *share)).collect()
    }

    #[test]
    fn the_others_share_the_rest_in_proportion() {
        let before = split(&[("a", 60), ("b", 30), ("c", 10)]);
        assert_eq!(with_share(&before, "c", 0, "a"), split(&[("a", 67), ("b", 33)]));
        for share in 0..=WHOLE {
            assert_eq!(with_share(&before, "b", share, "a").values().sum::<u32>(), WHOLE);
        }
    }

    #[test]
    fn the_only_branch_leaves_its_share_to_the_heir() {
        let before = split(&[("a", 100)]);
        assert_eq!(with_share(&before, "a", 0, "b"), split(&[("b", 100)]));
    }
}
