// Compare measures Belay beside other coding agents, and prints a Markdown table for each
// project. Run it as `make compare`, on an idle Linux machine with git and micromamba.
// `make compare COMPARE=-h` lists the flags. It knows each agent, Belay too, only by its
// binary, its settings and its requests.
//
// # The set-up
//
// The other agents are installed at pinned versions into a cache folder. All else happens in a
// network namespace that has only a loopback, against a mock model that answers at once. Each
// agent has a home folder of its own, and its own copy of the project, which is a clean git
// repository. The small project has 50 small files. The large one has those and Kubernetes,
// which is about 21,000 files.
//
// Each agent first does a turn that is reported apart, as it fills the agent's caches. In each
// run after that, the agents take turns at each measurement, so that a change in the machine's
// speed affects them all. A figure is the median of the runs.
//
// # The measurements
//
//   - The server is launched and sent `initialize`, or the like in its own protocol. Its idle
//     memory is taken 3 s after the reply.
//   - A turn is one launch without a terminal, in which the model calls one tool in each step.
//     A step's overhead is the time from the model's reply to the next request, and a turn
//     gives the median of its steps. There is a turn that reads files, one that runs `true`,
//     and one that runs `echo` into new files. Each gives a time to the first request.
//   - A median hides what is paid once in a turn, such as Belay's snapshot. So a short turn,
//     with one step of each kind, is timed from the launch to the last request.
//   - Memory is summed over the agent's processes, orphans included, every 50 ms and at the last
//     request. The peak is the greatest in a run's three long turns. The resident size (RSS)
//     counts a shared page for each process that has it, and the proportional size (PSS) divides
//     it among them.
//   - The chat is launched on a terminal of 80 by 24, which answers the usual queries and echoes
//     nothing itself. From the first visible text on, a key is typed every 20 ms until the
//     agent shows one. Questions that an agent asks on a first visit are settled in its settings.
//
// # The checks
//
// An agent that fails must not pass for a fast one. A turn counts only if the agent exits with
// success, the result of each read holds the file's text, the result of each command says that it
// succeeded, and each file was written. A key counts only if Enter then sends it to the model,
// which shows that it was in the input box. What fails is marked in the table, and explained on
// standard error.
package main
