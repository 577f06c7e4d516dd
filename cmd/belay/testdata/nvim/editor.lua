-- A user at a second Neovim, which has the installed plugin and runs in a terminal of this one. So keys, modes,
-- the screen and the hit-enter prompt are all real.
local M = {}

local channel, job, pid, terminal, window
local bells = 0
local patience = 60000

local function screen()
  return table.concat(vim.api.nvim_buf_get_lines(terminal, 0, -1, false), '\n')
end

function M.wait(what, condition)
  -- A condition that sends requests would wake vim.wait() at once, and keep its time from running out.
  local deadline = vim.uv.hrtime() + patience * 1e6
  while not condition() do
    assert(vim.uv.hrtime() < deadline, 'gave up waiting for ' .. what)
    vim.wait(5)
  end
end

function M.equal(got, want)
  assert(vim.deep_equal(got, want), ('got %s, want %s'):format(vim.inspect(got), vim.inspect(want)))
end

local function call(method, ...)
  M.wait('Neovim to be free', function()
    local state = vim.rpcrequest(channel, 'nvim_get_mode')
    if state.mode == 'r' then
      M.see('Press ENTER') -- The screen lags behind the mode, and the failure should show the message.
    end
    assert(state.mode:sub(1, 1) ~= 'r', 'Neovim is held up by a prompt:\n' .. screen())
    return not state.blocking
  end)
  -- A prompt that comes after that look would hold the request up for ever.
  local watchdog = vim.uv.new_timer()
  watchdog:start(patience, 0, function()
    vim.uv.kill(pid, 'sigterm')
  end)
  local result = vim.rpcrequest(channel, method, ...)
  watchdog:close()
  return result
end

function M.lua(code, ...)
  return call('nvim_exec_lua', code, { ... })
end

function M.eval(expression)
  return call('nvim_eval', expression)
end

function M.keys(keys)
  vim.rpcrequest(channel, 'nvim_input', keys)
end

--- Types a command line, from any mode.
function M.ex(line)
  M.keys('<C-\\><C-n>:' .. line .. '<CR>')
end

--- Waits for an expression to have a value.
function M.becomes(expression, want)
  M.wait(('%s to be %s'):format(expression, vim.inspect(want)), function()
    return vim.deep_equal(M.eval(expression), want)
  end)
end

function M.shows(text)
  return screen():find(text, 1, true) ~= nil
end

--- Waits for texts to be on the screen.
function M.see(...)
  for _, text in ipairs({ ... }) do
    M.wait(text, function()
      return M.shows(text)
    end)
  end
end

--- Waits for a text to leave the screen.
function M.lose(text)
  M.wait(text .. ' to go', function()
    return not M.shows(text)
  end)
end

--- Waits for the end of all that was asked of Belay.
function M.idle()
  M.becomes([[v:lua.require'belay'.statusline() =~# '^Belay\( ·\|$\)']], 1)
end

--- Sends a message through the command line, and waits for its outcome.
function M.say(text)
  M.ex('Belay chat ' .. text)
  M.see('> ' .. text)
  M.idle()
end

--- Goes to the ask with a title, pauses as the plugin demands, and presses keys.
function M.answer(title, keys)
  M.see(title)
  M.ex('Belay answer')
  M.becomes('&filetype', 'belay-ask')
  vim.wait(300)
  M.keys(keys)
end

--- Has the next menus pick the entries that hold these texts.
function M.choose(...)
  M.lua(
    [[
    local texts = { ... }
    vim.ui.select = function(items, opts, on_choice)
      local text = table.remove(texts, 1)
      on_choice(assert(vim.iter(items):find(function(item)
        return (opts.format_item or tostring)(item):find(text, 1, true)
      end), text .. ' is not on the menu'))
    end]],
    ...
  )
end

--- Waits for the server to have the current buffer.
function M.attached()
  M.becomes([[luaeval('#vim.lsp.get_clients({ name = "belay", bufnr = 0 })')]], 1)
end

function M.read(name)
  local file = assert(io.open(name, 'rb'))
  local text = file:read('*a')
  file:close()
  return text
end

--- Lets a model or a command go on that waits for a file.
function M.release(name)
  vim.fn.writefile({}, vim.fs.joinpath(vim.env.GATES, name))
end

--- Gives the terminal another size.
function M.resize(columns, lines)
  vim.api.nvim_win_set_config(window, { width = columns, height = lines })
  vim.fn.jobresize(job, columns, lines)
  M.becomes('[&columns, &lines]', { columns, lines })
end

--- Has the terminal report that the user has gone to another program, or has come back.
function M.focus(gained)
  M.lua(
    'vim.cmd(...)',
    ('autocmd %s * ++once let g:focused = %d'):format(gained and 'FocusGained' or 'FocusLost', gained and 1 or 0)
  )
  vim.fn.chansend(job, gained and '\27[I' or '\27[O')
  M.becomes('get(g:, "focused", -1)', gained and 1 or 0)
end

--- Returns how often the terminal's bell has rung.
function M.bells()
  return bells
end

local function count_bells(_, output)
  -- The same byte also ends some escape sequences.
  bells = bells + select(2, table.concat(output):gsub('\27%][^\a\27]*\a', ''):gsub('\a', ''))
end

local function start(...)
  local socket = vim.fn.tempname()
  vim.o.columns, vim.o.lines = 160, 50
  terminal = vim.api.nvim_create_buf(false, true)
  window = vim.api.nvim_open_win(terminal, true, { relative = 'editor', row = 0, col = 0, width = 160, height = 48 })
  local command = { vim.v.progpath, '-n', '-i', 'NONE', '--listen', socket, ... }
  job = vim.fn.jobstart(command, { term = true, on_stdout = count_bells })
  M.wait('Neovim to start', function()
    local connected, id = pcall(vim.fn.sockconnect, 'pipe', socket, { rpc = true })
    channel = connected and id
    return connected
  end)
  pid = vim.fn.jobpid(job)
  M.becomes('v:vim_did_enter', 1)
end

--- Ends Neovim. Its servers must have ended before their folders are removed.
local function stop()
  M.lua('for _, client in ipairs(vim.lsp.get_clients()) do client:stop() end')
  M.becomes('len(nvim_get_proc_children(getpid()))', 0)
  vim.fn.jobstop(job)
end

--- Ends Neovim, and starts it again with some arguments.
function M.restart(...)
  stop()
  start(...)
end

--- Plays the scenario that the command line names. None may leave a stack trace, or a prompt.
function M.play(scenarios)
  start()
  local passed, failure = xpcall(function()
    scenarios[arg[1]]()
    local messages = M.eval('execute("messages")')
    assert(not messages:find('traceback') and not messages:find('E%d+:'), messages)
  end, debug.traceback)
  assert(passed, ('%s\n%s'):format(failure, (screen():gsub('\n~ *│?%s*\n[~%s]*', '\n'):gsub('   +', '   '))))
  stop()
end

return M
