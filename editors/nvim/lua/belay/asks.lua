-- The asks of all projects, shown one at a time, so the one that the user sees is the one that is answered.
-- Its window never takes the focus by itself, so no key that was meant for something else can answer.
local Dialog = require('belay.dialog')
local alerts = require('belay.alerts')
local ui = require('belay.ui')

local M = {}

---Keys count only after the user has been in the window this long without pressing one.
local PAUSE_MS = 250

local ns = vim.api.nvim_create_namespace('belay.asks')

---@class belay.Ask
---@field id integer
---@field sessionId string
---@field sessionTitle string
---@field title string
---@field reason string
---@field detail string
---@field diff boolean
---@field question boolean
---@field options string[]
---@field project belay.Project
---@field thread thread

---@type belay.Ask[]
local queue = {}

---@type belay.Dialog?
local dialog

---Where the user came to the dialog from.
---@type {win: integer, insert: boolean}?
local back

---Returns a project's oldest ask, or with no project the oldest of all.
---@param project? belay.Project
---@return belay.Ask?
function M.pending(project)
  return vim.iter(queue):find(function(ask)
    return not project or ask.project == project
  end)
end

local function hide()
  local closing, to = dialog, back
  dialog, back = nil, nil
  if not closing then
    return
  end
  local inside = closing:focused()
  closing:close()
  if inside and to and vim.api.nvim_win_is_valid(to.win) then
    vim.api.nvim_set_current_win(to.win)
    if to.insert then
      vim.cmd('startinsert!')
    end
  end
end

local function remind()
  ui.announce('an ask is waiting: see :Belay answer', vim.log.levels.WARN)
end

---@type fun(ask: belay.Ask?)
local show

---Takes an ask out of the queue, and shows the next in its place.
---@param ask belay.Ask
local function remove(ask)
  queue = vim.tbl_filter(function(other)
    return other ~= ask
  end, queue)
  if dialog and dialog.ask == ask then
    show(queue[1])
  end
  ask.project.chat:retitle()
  alerts.emit('BelayAnswered', { root = ask.project.root, session = ask.sessionId, title = ask.title })
end

---@param ask belay.Ask
---@param answer? {option?: string, note?: string}
local function settle(ask, answer)
  if vim.list_contains(queue, ask) then -- It may have been withdrawn while the user typed.
    remove(ask)
    coroutine.resume(ask.thread, answer)
  end
end

---Gives a dialog its keys.
---@param shown belay.Dialog
local function bind(shown)
  local ask, buf, armed, last_key = shown.ask, shown.buf, false, 0
  vim.api.nvim_create_autocmd('BufEnter', {
    buffer = buf,
    callback = function()
      armed, last_key = false, vim.uv.hrtime()
    end,
  })
  vim.on_key(function(_, typed)
    if not ui.loaded(buf) then
      vim.on_key(nil, ns)
    elseif typed ~= '' and vim.api.nvim_get_current_buf() == buf then
      armed, last_key = armed or vim.uv.hrtime() - last_key > PAUSE_MS * 1e6, vim.uv.hrtime()
    end
  end, ns)

  ---@param key string
  ---@param desc string
  ---@param action function
  local function map(key, desc, action)
    ui.map(buf, 'n', key, desc, function()
      if armed then
        action()
      end
    end)
  end
  for i, option in ipairs(ask.options) do
    map(Dialog.key(ask, i), option, function()
      if ask.question or option == 'Deny' or shown:seen() then
        return settle(ask, { option = option })
      end
      vim.cmd('normal! ' .. vim.keycode('<C-f>'))
      ui.announce('there was more to see; G goes to the end')
    end)
  end
  map('t', 'type an answer', function()
    vim.ui.input({ prompt = ask.question and 'Answer: ' or 'Tell the model why not: ' }, function(note)
      if note then
        settle(ask, { option = not ask.question and 'Deny' or nil, note = note })
      end
    end)
  end)
  for _, key in ipairs({ 'q', '<Esc>' }) do
    ui.map(buf, 'n', key, 'leave the ask for later', hide)
  end
  ui.map(buf, 'n', '<C-c>', 'cancel the turn', function()
    local task = ask.project.tasks:find('sessionId', ask.sessionId)
    if task then
      return require('belay.task_actions').run(ask.project, 'stop ' .. task.id)
    end
    ask.project:cancel(ask.sessionId)
  end)
end

function show(ask)
  hide()
  if not ask then
    return
  end
  ask.project.transcript.page:draw()
  local opened = Dialog.open(ask)
  if not opened then -- Neovim opens no window from the command-line window.
    return remind()
  end
  dialog = opened
  bind(opened)
  vim.api.nvim_create_autocmd('WinClosed', {
    pattern = tostring(opened.win),
    once = true,
    callback = vim.schedule_wrap(function()
      if dialog == opened then -- Something else has closed it, such as :only.
        hide()
        remind()
      end
    end),
  })
end

---Waits for the answer. It runs in a coroutine.
---@param project belay.Project
---@param ask belay.Ask
---@return {option?: string, note?: string}?
function M.await(project, ask)
  ask.project, ask.thread = project, coroutine.running()
  table.insert(queue, ask)
  project.chat:retitle()
  if dialog then
    M.redraw() -- It may now have to name its project.
  else
    show(ask)
  end
  alerts.asked(ask)
  return coroutine.yield()
end

---@param project belay.Project
---@param id integer
function M.withdraw(project, id)
  for _, ask in ipairs(queue) do
    if ask.project == project and ask.id == id then
      settle(ask)
    end
  end
end

---Drops the asks of a server that has gone.
---@param project belay.Project
function M.clear(project)
  for _, ask in ipairs(queue) do
    if ask.project == project then
      remove(ask)
    end
  end
end

---Draws the ask again, in the current tab, unless it was put aside.
function M.redraw()
  if dialog and not dialog:focused() then
    show(dialog.ask)
  end
end

---@param ask belay.Ask
local function enter(ask)
  show(ask)
  if dialog then
    back = { win = vim.api.nvim_get_current_win(), insert = vim.fn.mode() == 'i' }
    vim.cmd.stopinsert()
    vim.api.nvim_set_current_win(dialog.win)
    dialog:place()
  end
end

---Goes to the ask that is shown. If that was put aside, the project's own comes first.
---@param project belay.Project
function M.focus(project)
  local ask = dialog and dialog.ask or M.pending(project) or M.pending()
  if not ask then
    return ui.notify('nothing is being asked')
  end
  enter(ask)
end

---Goes to the ask of a task or of one of its attempts, and reports whether there is one.
---@param project belay.Project
---@param task belay.Task
---@return boolean
function M.focus_task(project, task)
  for _, ask in ipairs(queue) do
    local asker = ask.project == project and project.tasks:find('sessionId', ask.sessionId)
    if asker and vim.startswith(asker.id, task.id) then
      enter(ask)
      return true
    end
  end
  return false
end

local group = vim.api.nvim_create_augroup('belay.asks', {})
vim.api.nvim_create_autocmd('TabEnter', { group = group, callback = vim.schedule_wrap(M.redraw) })
vim.api.nvim_create_autocmd({ 'VimResized', 'WinScrolled', 'WinEnter' }, {
  group = group,
  callback = vim.schedule_wrap(function()
    if dialog then
      dialog:place()
    end
  end),
})

return M
