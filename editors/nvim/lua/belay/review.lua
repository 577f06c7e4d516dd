-- The agent's changes that await review, in every session, and what the user can do with them.
local marks = require('belay.marks')
local ui = require('belay.ui')
local unreviewed = require('belay.unreviewed')

local NOTHING = 'there is nothing to review'

---How long the user must stop typing in a changed file before its hunks are fetched again.
local TYPING_MS = 150

---@class belay.Hunk
---@field id string
---@field line integer From zero.
---@field lines integer
---@field oldText string
---@field newText string
---@field session string
---@field turn integer
---@field uri string
---@field fromUri? string
---@field path string
---@field status 'created'|'deleted'|'modified'|'moved'
---@field buf? integer
---@field mark? integer It follows the hunk as the user types.

---@class belay.Review
---@field hunks belay.Hunk[] By file and line.
---@field redo? string The session that has an undo to reverse.
---@field private project belay.Project
---@field private sessions string[] Those to ask about, besides the ones that the server has open.
---@field private latest? string The project's latest session, once the user has asked for its changes.
---@field private last_turn? {sessionId: string, turn: integer} The latest that has hunks.
---@field private watched table<integer, true> The buffers in which a change may end a hunk, or bring one back.
---@field private typing uv.uv_timer_t
---@field private fetching boolean
---@field private next_round? function[] Set if the hunks must be fetched again, with what waits for that.
local Review = {}
Review.__index = Review

---@param project belay.Project
---@return belay.Review
function Review.new(project)
  local self = setmetatable({ project = project, hunks = {}, watched = {}, fetching = false }, Review)
  self.sessions, self.typing = unreviewed.load(project.root), assert(vim.uv.new_timer())
  return self
end

---Takes in a result of belay/review.
---@private
---@param result {turns: {sessionId: string, turn: integer, files: table[]}[], redo?: string}
function Review:take(result)
  local hunks, sessions = {}, {}
  for _, turn in ipairs(result.turns) do
    table.insert(sessions, not vim.list_contains(sessions, turn.sessionId) and turn.sessionId or nil)
    for _, file in ipairs(turn.files) do
      for _, hunk in ipairs(file.hunks) do
        hunk.session, hunk.turn = turn.sessionId, turn.turn
        hunk.uri, hunk.fromUri, hunk.path, hunk.status = file.uri, file.fromUri, file.path, file.status
        table.insert(hunks, hunk)
      end
    end
  end
  table.sort(hunks, function(a, b)
    if a.path ~= b.path then
      return a.path < b.path
    end
    return a.line < b.line or a.line == b.line and a.turn < b.turn
  end)
  if not vim.deep_equal(sessions, self.sessions) then
    unreviewed.save(self.project.root, sessions)
  end
  local count = #self.hunks
  self.hunks, self.sessions, self.redo, self.last_turn = hunks, sessions, result.redo, result.turns[#result.turns]
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    self:mark(buf)
  end
  if #hunks ~= count then
    self.project.chat:retitle()
    require('belay.alerts').emit('BelayReview', { root = self.project.root, hunks = #hunks })
  end
end

---Fetches the hunks, one request at a time.
---@param after? function
function Review:refresh(after)
  self.project:revive()
  self.next_round = vim.list_extend(self.next_round or {}, { after })
  if self.fetching then
    return
  end
  local waiting = self.next_round or {}
  self.next_round, self.fetching = nil, true
  local params = { sessionIds = vim.list_extend({ self.latest }, self.sessions) }
  self.project:request('belay/review', params, function(result)
    self.fetching = false
    self:take(result)
    for _, f in ipairs(waiting) do
      f()
    end
    if self.next_round then
      self:refresh()
    end
  end, function(why)
    -- There is no next round after a failure, because it would restart a server that the user has stopped.
    if waiting[1] or self.next_round and self.next_round[1] then
      ui.announce(why, vim.log.levels.WARN)
    end
    self.next_round, self.fetching = nil, false
  end)
end

---Fetches the hunks, and calls a function if there are any. Until the session on screen has a turn, an undo is about
---the project's latest session, so that one's changes count too.
---@private
---@param found function
function Review:gather(found)
  local function refresh()
    self:refresh(function()
      if self.hunks[1] then
        found()
      else
        ui.notify(NOTHING)
      end
    end)
  end
  if self.project.transcript:last_message() then
    return refresh()
  end
  self.project:request('belay/sessions', {}, function(sessions)
    self.latest = sessions[1] and sessions[1].id
    refresh()
  end)
end

---Has the hunks fetched again whenever a buffer has changed, as an undo or a formatter changes them.
---@private
---@param buf integer
function Review:watch(buf)
  if self.watched[buf] then
    return
  end
  local refresh = vim.schedule_wrap(function()
    if self.project.connection.ready then
      self:refresh()
    end
  end)
  local function changed()
    self.typing:start(TYPING_MS, 0, refresh)
  end
  self.watched[buf] = true
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = changed,
    on_reload = changed,
    on_detach = function()
      self.watched[buf] = nil
      changed() -- This is also how :edit! ends.
    end,
  })
  changed() -- The user may have typed since the hunks were asked for.
end

---Returns the file that a buffer shows, which may be one that was deleted.
---@param buf integer
---@return string
local function path_of(buf)
  local path = vim.b[buf].belay_deleted or vim.api.nvim_buf_get_name(buf)
  return vim.uv.fs_realpath(path) or path
end

---@private
---@param buf integer
---@return belay.Hunk[]
function Review:hunks_in(buf)
  local path = path_of(buf)
  return vim.tbl_filter(function(hunk)
    return hunk.path == path
  end, self.hunks)
end

---Brings a buffer's marks and keys up to date.
---@param buf integer
function Review:mark(buf)
  local is_file = self.project:has(buf)
  if not is_file and not (ui.loaded(buf) and vim.b[buf].belay_root == self.project.root) then
    return
  end
  local hunks = self:hunks_in(buf)
  if is_file then
    marks.draw(buf, hunks)
    if hunks[1] then
      self:watch(buf)
    end
  elseif vim.b[buf].belay_deleted and not hunks[1] then
    return ui.retire(buf, vim.b[buf].belay_deleted)
  end
  if is_file or vim.b[buf].belay_deleted or vim.bo[buf].filetype == 'belay' then
    require('belay.review_keys').set(buf, self.hunks[1] ~= nil)
  end
end

---@private
---@param step 1|-1
function Review:go(step)
  ui.leave_chat()
  local path, line = path_of(0), vim.fn.line('.')
  local order = step > 0 and vim.iter(self.hunks) or vim.iter(self.hunks):rev()
  local to = order:find(function(hunk)
    if hunk.path ~= path then
      return (hunk.path > path) == (step > 0)
    end
    return (marks.span(hunk) - line) * step > 0
  end) or self.hunks[step > 0 and 1 or #self.hunks]

  local buf = vim.api.nvim_get_current_buf()
  if to.status == 'deleted' and to.path ~= path then
    buf = marks.show_deleted(to, self.project.root)
  elseif to.path ~= path then
    buf = require('belay.buffers').load(to.uri) or vim.uri_to_bufnr(to.uri)
  end
  ui.visit(buf)
  self:mark(buf)
  marks.reveal(to)
  local index = vim.iter(ipairs(self.hunks)):find(function(_, hunk)
    return hunk == to
  end)
  ui.hint(('Hunk %d of %d · %s'):format(index, #self.hunks, require('belay.review_keys').hint()))
end

---Goes to the next or the previous hunk, in this file or another.
---@param step 1|-1
function Review:jump(step)
  if self.hunks[1] then
    return self:go(step)
  end
  self:gather(function()
    self:go(step)
  end)
end

---Returns the hunk under the cursor. A file that is new, deleted or moved is one hunk throughout.
---@return belay.Hunk?
function Review:at_cursor()
  local line, best, whole = vim.fn.line('.'), nil, nil
  for _, hunk in ipairs(self:hunks_in(0)) do
    local first, last = marks.span(hunk)
    best = first <= line and line <= last and hunk or best
    whole = hunk.status ~= 'modified' and hunk or whole
  end
  return best or whole
end

---Returns the hunks in an extent, or nil after saying why there are none.
---@param extent string
---@return belay.Hunk[]?
function Review:select(extent)
  local here = self:at_cursor()
  local turn = here and { sessionId = here.session, turn = here.turn } or self.last_turn or {}
  local hunks = ({
    hunk = { here },
    file = self:hunks_in(0),
    turn = vim.tbl_filter(function(hunk)
      return hunk.session == turn.sessionId and hunk.turn == turn.turn
    end, self.hunks),
    all = self.hunks,
  })[extent]
  if not hunks then
    return ui.warn(('there is no extent %q: use hunk, file, turn or all'):format(extent))
  elseif not hunks[1] then
    return ui.warn(self.hunks[1] and 'there is no hunk here' or NOTHING)
  end
  return hunks
end

---Closes the buffers of files that a revert has removed or moved back, which would look as if nothing had happened.
---@param hunks belay.Hunk[]
local function close_vanished(hunks)
  for _, hunk in ipairs(hunks) do
    local buf = require('belay.buffers').find(hunk.uri)
    if buf and hunk.status ~= 'deleted' and not vim.bo[buf].modified and not vim.uv.fs_stat(hunk.path) then
      ui.retire(buf, hunk.fromUri and vim.uri_to_fname(hunk.fromUri))
    end
  end
end

---Keeps or reverts the hunk under the cursor, or those of its file, or of its turn, or all.
---@param verb 'keep'|'revert'
---@param extent string
function Review:settle(verb, extent)
  local hunks = self:select(extent)
  if not hunks then
    return
  end
  local params = {
    hunks = vim.tbl_map(function(hunk)
      return hunk.id
    end, hunks),
  }
  if verb == 'revert' then
    ui.hint('') -- The last one counted this hunk.
    return self.project:converse('Revert ' .. ui.count(#hunks, 'hunk'), 'belay/revertHunks', params, function()
      close_vanished(hunks)
    end)
  end
  self.project:request('belay/keepHunks', params, function()
    self:refresh(function()
      ui.hint(('Kept %s · %d left to review'):format(ui.count(#hunks, 'hunk'), #self.hunks))
    end)
  end)
end

---Puts the changed files in the quickfix list, with an entry for each hunk.
function Review:list()
  self:gather(function()
    local items = {}
    for _, hunk in ipairs(self.hunks) do
      local buf = hunk.status == 'deleted' and marks.show_deleted(hunk, self.project.root) or vim.uri_to_bufnr(hunk.uri)
      if not ui.loaded(buf) then
        vim.bo[buf].modeline = false -- The model may have written them.
      end
      self:mark(buf)
      local first = vim.trim(ui.lines(hunk.newText ~= '' and hunk.newText or hunk.oldText)[1])
      table.insert(items, {
        bufnr = buf,
        module = hunk.status == 'deleted' and vim.fn.fnamemodify(hunk.path, ':~:.') or nil,
        lnum = (marks.span(hunk)),
        text = ('turn %d, %s: %s'):format(hunk.turn, hunk.status, first:sub(1, 200)),
      })
    end
    vim.fn.setqflist({}, ' ', { title = 'Belay: changes', items = items })
    vim.cmd('botright copen')
  end)
end

return Review
