//! The one table of actions. It drives the keys, the hints, the help, the palette and the manual's key reference.

macro_rules! actions {
    ($($group:literal { $($variant:ident $name:literal $argument:literal $help:literal;)+ })+) => {
        crate::base::worded! {
            pub enum Action { $($($variant = $name),+),+ }
        }

        impl Action {
            /// Its group, what may follow its name in the palette (optional if in brackets), and what it does.
            pub fn about(self) -> (&'static str, &'static str, &'static str) {
                match self { $($(Self::$variant => ($group, $argument, $help),)+)+ }
            }
        }
    };
}

/// An action, and what it does in one place.
pub type Hint = (Action, &'static str);

actions! {
    "Panes" {
        Overview "overview" "" "The verdict, the to-do list, and a box for each pane";
        Fleet "fleet" "" "Hosts: a map, their rails, their versions and all checks";
        Fabric "fabric" "" "A map of the switches, their ports, and the Fabric Summary";
        Trees "trees" "" "Aggregation trees, by job";
        Hello "hello" "" "sharp_hello by host and rail, and the bench's results";
        Triage "triage" "" "The to-do list, with the five steps";
        Installs "installs" "" "Recipes, the rollout, and the changes made";
        Shell "shell" "" "Run any command on the chosen hosts";
        Log "log" "" "The session's timeline";
        Briefing "briefing" "" "What changed since the last session, and what is open, drained, waived or noted";
        Since "since" "SPAN" "What is different from 10m or 2h ago";
        Changes "changes" "" "List the changes, to see or undo one";
        Waivers "waivers" "" "List the waivers, to see or lift one";
        NextPane "next-pane" "" "The next pane";
        PreviousPane "previous-pane" "" "The pane before";
    }
    "Moving" {
        Up "up" "" "Up";
        Down "down" "" "Down";
        Left "left" "" "Left";
        Right "right" "" "Right";
        PageUp "page-up" "" "A page up";
        PageDown "page-down" "" "A page down";
        Top "top" "" "To the top";
        Bottom "bottom" "" "To the bottom";
        Open "open" "" "One level down, as far as the raw output";
        Back "back" "" "One level up; then clear the filter and the marks";
        Host "host" "NAME" "Open a host";
    }
    "Choosing" {
        Filter "filter" "[TEXT]" "Filter hosts (node set, fail,warn, drained, nccl<2.27), or search the text shown";
        NextMatch "next-match" "" "The next match of the search; with none, the next fault";
        Mark "mark" "" "Mark or unmark the host, or the row's hosts";
        View "view" "" "The pane's next view or box, or the page's next tab";
        Mode "mode" "" "The map's next grouping or measure";
        Sort "sort" "" "Sort hosts by the next column";
        Copy "copy" "" "Copy the hosts, the command or the plan";
        Freeze "freeze" "" "Freeze the view; reading goes on";
    }
    "Checking" {
        Recheck "recheck" "" "Read the chosen hosts again, and sweep";
        Retest "retest" "" "Test the finding's parts again, from new baselines";
        Sweep "sweep" "" "Sweep the fabric now";
        AcceptWiring "accept-wiring" "" "Forget the cables that are down: they were taken out on purpose";
        RunHello "run-hello" "" "Run sharp_hello on the chosen hosts";
        Bench "bench" "[OPTIONS]" "Run the data-path tests on the chosen idle hosts";
        Accept "accept" "[OPTIONS]" "Run an acceptance on the chosen idle hosts: every test, bottom up";
        Image "image" "NAME" "Judge a container image against the hosts";
        LookAhead "look-ahead" "" "Also list what cannot be decided behind a failed step";
        SweepEvery "sweep-every" "SECONDS" "Set the sweep timer; 0 stops it";
        HelloEvery "hello-every" "SECONDS" "Set the sharp_hello timer; 0 stops it";
    }
    "Changing" {
        Fix "fix" "" "Apply the plan that is wholly on screen, or else open it for review";
        Stage "stage" "" "Stage a fabric fix, so that several share one restart";
        Undo "undo" "" "Plan the reverse of the selected change, or of the last";
        Install "install" "[RECIPE[=VERSION]] [OPTIONS]" "Plan an install on the chosen hosts";
        Uninstall "uninstall" "[RECIPE] [OPTIONS]" "Plan a removal on the chosen hosts";
        Reboot "reboot" "" "Plan a reboot of the chosen idle hosts, in waves";
        Pause "pause" "" "Pause or resume a rollout or a replay; on a plan, hold after its first host";
        Cancel "cancel" "" "Start nothing more; again, kill the commands that run";
        Retry "retry" "" "Plan the last change again for the hosts it missed";
        Run "run" "COMMAND" "Run a command on the chosen hosts";
        Sudo "sudo" "" "Run the Shell pane's commands as root, or stop doing so";
        Ssh "ssh" "" "Open your own ssh on the host";
        ExplainJob "job" "[ID]" "Explain a Slurm job's output, beside what its hosts show now";
        Drain "drain"  "[REASON]" "Plan draining the host, the marked hosts or the finding's in Slurm";
        Undrain "undrain" "" "Plan lifting the drain of the host, or of the marked hosts";
        Trust "trust" "" "Review new host keys";
    }
    "Recording" {
        Note "note" "TEXT" "Add a note to the record";
        Owner "owner" "[NAME]" "Say who sees to the host, the finding's hosts or the marked ones; with no name, nobody";
        Waive "waive" "[REASON] [--until 2d]" "Waive the finding on the chosen hosts; if it is waived, lift that";
        Unwaive "unwaive" "" "Lift the selected waiver";
        Resume "resume" "" "Take over the last session's notes, owners, waivers and test results";
        Export "export" "[FILE]" "Write CSV: the work order in the Fabric pane, otherwise every check";
        WorkOrder "work-order" "[FILE]" "Write the culprits for a technician: a page to print, or FILE.csv";
        Handover "handover" "[FILE]" "Write the report for the next shift or the customer, as a page";
    }
    "Replay" {
        Faster "faster" "" "Twice the speed";
        Slower "slower" "" "Half the speed";
        Step "step" "" "To the next event";
        Forward "forward" "" "Ten seconds on";
        Rewind "rewind" "" "Ten seconds back";
        NextChange "next-change" "" "To the next change or command";
        PreviousChange "previous-change" "" "To the change or command before";
        Seek "seek" "TIME" "To a time of day such as 07:34:08, to MM:SS since the start, or to the end";
    }
    "Console" {
        Palette "palette" "" "Find any action by name";
        Help "help" "" "The keys and the words of this pane";
        Bell "bell" "" "Ring when something begins to fail, or stop doing so";
        Theme "theme" "NAME" "Change the colours";
        Keymap "keymap" "NAME" "Change the keys";
        Mouse "mouse" "" "Turn the mouse on or off";
        Suspend "suspend" "" "Suspend to the shell";
        Quit "quit" "" "Seal the record and quit";
    }
}

impl Action {
    pub fn needs_argument(self) -> bool {
        self.about().1.starts_with(|first: char| first != '[')
    }

    pub fn usage(self) -> String {
        format!("{self} {}", self.about().1).trim_end().into()
    }
}
