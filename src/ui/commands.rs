//! The one table of commands. The keymap, hints, help, palette and `docs/keys.md` all come from it.
//!
//! Two commands may share a key as long as no screen offers both at once.

pub struct Entry {
    pub command: Command,
    pub group: &'static str,
    /// As in the config file.
    pub name: &'static str,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    pub about: &'static str,
}

macro_rules! commands {
    ($($group:literal { $($command:ident $name:literal $keys:literal $about:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command {
            $($($command,)*)*
        }

        /// In the order of [`Command`].
        pub const TABLE: &[Entry] = &[$($(
            Entry { command: Command::$command, group: $group, name: $name, keys: $keys, about: $about },
        )*)*];
    };
}

commands! {
    "Decide" {
        Ours "ours" "o" "Take the side that is already there",
        Theirs "theirs" "t" "Take the side that comes in",
        Both "both" "b" "Take both sides",
        BothReversed "both_reversed" "B" "Take both, the incoming side first",
        Base "base" "x" "Take the base, dropping both changes",
        FileOurs "file_ours" "O" "Whole file: the side already there",
        FileTheirs "file_theirs" "T" "Whole file: the side that comes in",
        Suggestion "suggestion" "1 2 3 4 5 6 7 8 9" "Highlight a suggestion",
        AcceptSure "accept_sure" "a" "Accept every sure suggestion",
        Pick "pick" "space" "Pick single lines",
        Edit "edit" "e" "Edit in place",
        EditOutside "edit_outside" "E" "Edit in $VISUAL or $EDITOR",
        Finish "finish" "ctrl-s" "Finish typing",
        Clear "clear" "backspace delete" "Withdraw the decision, edit or comment",
        Undo "undo" "u" "Undo",
        Redo "redo" "ctrl-r" "Redo",
        Retake "retake" "." "Take the earlier choice again",
        RetakeAll "retake_all" "R" "Take every earlier choice again",
        Drop "drop" "D" "Leave the commit out, or put it back",
    }
    "Inbox" {
        History "history" "h" "Open the history",
        Traffic "traffic" "t" "Open the split of traffic",
        Switch "switch" "a" "Switch to another agent or profile",
        Filter "filter" "/" "Filter the rows",
        Target "target" "i" "Choose the branch to merge into",
        Rebase "rebase" "b" "Rebase the branch",
        Propose "propose" "p" "Put it up for review",
        Forget "forget" "x" "Forget a saved review",
    }
    "Proposal" {
        Approve "approve" "a" "Approve exactly this result",
        RequestChanges "request_changes" "x" "Request changes",
        CommentOnField "comment_on_field" "C" "Comment on the whole field",
        UpdateProposal "update" "u" "Decide it again on the present tips",
        MergeNow "merge" "M" "Merge or publish it",
        Withdraw "withdraw" "D" "Close it without merging",
    }
    "History" {
        RevertCommit "roll_back" "U" "Undo this version, keeping later ones",
        RevertTo "restore" "R" "Go back to this version",
        Mark "compare" "space" "Compare other versions with this one",
        OtherBranch "other_branch" "b" "Show another branch",
        BlameLine "blame_line" "b" "Find the last change to this line",
        BlamePart "blame" "B" "Find the last change to the field or file",
    }
    "Traffic" {
        Drain "no_traffic" "0" "Give the branch no traffic",
        AllTraffic "all_traffic" "A" "Give the branch all traffic",
        More "more_traffic" "+ l right" "Five percent more",
        Less "less_traffic" "- h left" "Five percent less",
        SetShare "set_share" "e" "Type the branch's share",
        AddBranch "add_branch" "a" "Add a branch to the split",
        BringBack "bring_back" "u" "Bring back the highlighted earlier split",
    }
    "Move" {
        Next "next" "n" "Next conflict, change, version or the like",
        Previous "previous" "p" "The previous one",
        NextOpen "next_undecided" "N" "Next undecided conflict",
        NextFile "next_file" "]" "Next file",
        PreviousFile "previous_file" "[" "Previous file",
        Down "down" "j down" "Down",
        Up "up" "k up" "Up",
        Left "left" "h left" "Left",
        Right "right" "l right" "Right",
        PageDown "page_down" "ctrl-d pagedown" "Half a page down",
        PageUp "page_up" "ctrl-u pageup" "Half a page up",
        Top "top" "g home" "To the top",
        Bottom "bottom" "G end" "To the bottom",
        NextPane "next_pane" "tab" "Next pane",
        PreviousPane "previous_pane" "backtab" "Previous pane",
        Search "search" "/" "Search",
        FindNext "find_next" "f" "Next match",
        FindPrevious "find_previous" "F" "Previous match",
    }
    "Look" {
        Changes "changes" "d" "Switch between conflicts and all changes",
        Commits "commits" "C" "List the commits of a rebase",
        Moved "moved" "M" "Show what moved, and text that was kept",
        ShowBase "show_base" "=" "Show or hide the base",
        Split "split" "|" "Unified or side by side",
        Fold "fold" "z" "Fold or unfold unchanged lines",
        Wrap "wrap" "w" "Wrap long lines, or not",
        Comment "comment" "c" "Comment",
        Viewed "viewed" "v" "Mark the file or field as viewed",
    }
    "Land" {
        Submit "submit" "s" "Go to the Submit screen",
        Confirm "confirm" "y" "Confirm",
        Check "check" "!" "Run a check command on the result",
        Override "override" "A" "Accept problems or a failed check",
        SaveFinished "save_finished" "W" "Write the files that are finished",
        ExportMarkdown "export_markdown" "" "Export the review as Markdown",
        ExportJson "export_json" "" "Export the review as JSON",
        ExportDecisions "export_decisions" "" "Export the decisions, for --from",
    }
    "Anywhere" {
        Accept "accept" "enter" "Accept or open what is highlighted",
        Refresh "refresh" "r" "Refresh",
        Back "back" "esc" "Go back, or cancel slow work",
        Help "help" "? f1" "Help",
        Palette "palette" ":" "Find a command by name",
        Extra "extra" "m" "In the demo, let a colleague push",
        Redraw "redraw" "ctrl-l" "Redraw the screen",
        Suspend "suspend" "ctrl-z" "Suspend to the shell",
        Quit "quit" "q ctrl-c" "Quit; a review in progress is saved",
    }
}

impl Command {
    pub fn entry(self) -> &'static Entry {
        &TABLE[self as usize]
    }
}

/// The text of `docs/keys.md`.
pub fn key_reference() -> String {
    let mut page = String::from(
        "# Keys\n\n\
         <!-- Generated from src/ui/commands.rs: UPDATE_DOCS=1 cargo test key_reference -->\n\n\
         The bottom line of each screen hints at its main keys, `?` lists all that work there, and `:` finds a\n\
         command by name. [Screens](screens.md#settings) shows how to change a key.\n",
    );
    for group in TABLE.chunk_by(|one, other| one.group == other.group) {
        page += &format!("\n## {}\n\n| Keys | Command | Action |\n|---|---|---|\n", group[0].group);
        for entry in group {
            let keys = entry.keys.split_whitespace().map(|key| format!("`{}`", key.replace('|', "\\|")));
            let keys = keys.collect::<Vec<_>>().join(" ");
            page += &format!("| {keys} | `{}` | {} |\n", entry.name, entry.about);
        }
    }
    page
}
