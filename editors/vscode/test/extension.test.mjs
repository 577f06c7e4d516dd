// The scenarios share one VS Code. The first gives it a model; each of the others has a session and files of its own.
import './scenarios/firstRun.mjs';
import './scenarios/chat.mjs';
import './scenarios/asks.mjs';
import './scenarios/context.mjs';
import './scenarios/editing.mjs';
import './scenarios/languages.mjs';
import './scenarios/review.mjs';
import './scenarios/job.mjs';
import './scenarios/tasks.mjs';
import './scenarios/sessions.mjs';
import './scenarios/workspaces.mjs';
