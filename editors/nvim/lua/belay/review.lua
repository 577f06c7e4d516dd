-- The agent's changes, marked in their buffers until the user keeps or reverts them.
local ui = require('belay.ui')

local ns = vim.api.nvim_create_namespace('belay.review')

local OLD_LINES = 40

---@class belay.Hunk
---@field id string
---@field line integer From zero.
---@field lines integer
---@field oldText string
---@field newText string
---@field kept boolean
---@field turn integer
---@field uri string
---@field path string
---@field status string
---@field buf? integer
---@field mark? integer It follows the hunk as the user types.

---@class belay.Review
---@field private project belay.Project
---@field private hunks belay.Hunk[] Those to review, by file and line.
---@field private fetching boolean
---@field private next_round? function[] Set if the hunks must be fetched again, with what waits for that.
local Review = {}
Review.__index = Review

---@param project belay.Project
---@return belay.Review
function Review.new(project)
  return setmetatable({ project = project, hunks = {}, fetching = false }, Review)
end

---@param turns {turn: integer, files: {uri: string, path: string, status: string, hunks: belay.Hunk[]}[]}[]
---@return belay.Hunk[]
local function unreviewed(turns)
  local hunks = {}
  for _, turn in ipairs(turns) do
    for _, file in ipairs(turn.files) do
      for _, hunk in ipairs(file.hunks) do
        hunk.turn, hunk.uri, hunk.path, hunk.status = turn.turn, file.uri, file.path, file.status
        table.insert(hunks, not hunk.kept and hunk or nil)
      end
    end
  end
  table.sort(hunks, function(a, b)
    if a.path ~= b.path then
      return a.path < b.path
    end
    return a.line < b.line or a.line == b.line and a.turn < b.turn
  end)
  return hunks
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
  local function show(turns)
    self.fetching, self.hunks = false, unreviewed(turns or {})
    for _, buf in ipairs(vim.api.nvim_list_bufs()) do
      self:mark(buf)
    end
    for _, f in ipairs(waiting) do
      f()
    end
    if self.next_round then
      self:refresh()
    end
  end
  self.next_round = nil
  if not self.project.session then
    return show({})
  end
  self.fetching = true
  self.project:request('belay/changes', { sessionId = self.project.session, all = true }, show, function()
    -- There is no next round after a failure, because it would restart a server that the user has stopped.
    vim.list_extend(waiting, self.next_round or {})
    self.next_round = nil
    show({})
  end)
end

---@param hunk belay.Hunk
---@param tabstop integer
---@return table[]?
local function old_lines(hunk, tabstop)
  if hunk.oldText == '' then
    return nil
  end
  local old = ui.lines(hunk.oldText)
  if #old > OLD_LINES then
    old = vim.list_extend(vim.list_slice(old, 1, OLD_LINES), { ('… and %d more lines'):format(#old - OLD_LINES) })
  end
  return vim.tbl_map(function(line)
    return { { line:gsub('\t', (' '):rep(tabstop)) .. (' '):rep(vim.o.columns), 'BelayRemoved' } }
  end, old)
end

---@param buf integer
function Review:mark(buf)
  if not self.project:has(buf) then
    return
  end
  local path = vim.api.nvim_buf_get_name(buf)
  vim.api.nvim_buf_clear_namespace(buf, ns, 0, -1)
  local count, real = vim.api.nvim_buf_line_count(buf), vim.uv.fs_realpath(path) or path
  for _, hunk in ipairs(self.hunks) do
    if hunk.path == real and hunk.status ~= 'deleted' then
      hunk.buf = buf
      hunk.mark = vim.api.nvim_buf_set_extmark(buf, ns, math.min(hunk.line, count - 1), 0, {
        end_row = math.min(hunk.line + math.max(hunk.lines - 1, 0), count - 1),
        line_hl_group = hunk.lines > 0 and 'BelayAdded' or nil,
        sign_text = '▎',
        sign_hl_group = hunk.lines > 0 and 'Added' or 'Removed',
        virt_lines = old_lines(hunk, vim.bo[buf].tabstop),
        virt_lines_above = hunk.line < count and hunk.line > 0, -- Neovim shows nothing above the first line
      })
    end
  end
end

---Returns a hunk's first and last line as they now are, from one.
---@param hunk belay.Hunk
---@return integer, integer
local function span(hunk)
  local mark = ui.loaded(hunk.buf) and vim.api.nvim_buf_get_extmark_by_id(hunk.buf, ns, hunk.mark, { details = true })
    or {}
  local first = mark[1] or hunk.line
  return first + 1, (mark[3] and mark[3].end_row or first) + 1
end

---@return string, integer
local function here()
  local path = vim.api.nvim_buf_get_name(0)
  return vim.uv.fs_realpath(path) or path, vim.fn.line('.')
end

---Goes to the next or the previous hunk, in this file or another.
---@param step 1|-1
function Review:jump(step)
  local hunks = vim.tbl_filter(function(hunk)
    return hunk.status ~= 'deleted'
  end, self.hunks)
  if not hunks[1] then
    return ui.notify('there is nothing to review')
  end
  ui.leave_chat()
  local path, line = here()
  local order = step > 0 and vim.iter(hunks) or vim.iter(hunks):rev()
  local to = order:find(function(hunk)
    if hunk.path ~= path then
      return (hunk.path > path) == (step > 0)
    end
    return (span(hunk) - line) * step > 0
  end) or hunks[step > 0 and 1 or #hunks]

  vim.cmd("normal! m'")
  if to.path ~= path then
    local buf = require('belay.buffers').load(to.uri) or vim.uri_to_bufnr(to.uri)
    vim.bo[buf].buflisted = true
    vim.cmd('hide buffer ' .. buf)
  end
  vim.fn.cursor(span(to), 1)
  vim.cmd('normal! zv')
end

---Keeps or reverts the hunk under the cursor, or its file, its turn, or all.
---@param verb 'keep'|'undo'
---@param extent string
function Review:settle(verb, extent)
  local path, line = here()
  local hunk ---@type belay.Hunk?
  for _, candidate in ipairs(self.hunks) do
    local first, last = span(candidate)
    if candidate.path == path and first <= line and line <= last and (not hunk or candidate.turn > hunk.turn) then
      hunk = candidate
    end
  end
  local scope = ({
    hunk = hunk and { hunk = hunk.id, turn = hunk.turn },
    file = require('belay.projects').is_file(0) and { uri = vim.uri_from_fname(path), all = true } or nil,
    turn = { turn = hunk and hunk.turn },
    all = { all = true },
  })[extent]
  if not scope or not self.hunks[1] then
    return ui.warn(self.hunks[1] and ('there is no %s here'):format(extent) or 'there is nothing to review')
  end
  scope.sessionId = self.project.session
  if verb == 'undo' then
    return self.project:converse('Revert: ' .. extent, 'belay/undo', scope)
  end
  self.project:request('belay/keep', scope, function()
    self:refresh()
  end)
end

---Puts the changed files in the quickfix list, with an entry for each hunk.
function Review:list()
  self:refresh(function()
    if not self.hunks[1] then
      return ui.notify('there is nothing to review')
    end
    for _, hunk in ipairs(self.hunks) do
      local buf = vim.uri_to_bufnr(hunk.uri)
      if not ui.loaded(buf) then
        vim.bo[buf].modeline = false -- the model may have written them
      end
    end
    vim.fn.setqflist({}, ' ', {
      title = 'Belay: changes',
      items = vim.tbl_map(function(hunk)
        local first = vim.trim(ui.lines(hunk.newText ~= '' and hunk.newText or hunk.oldText)[1])
        return {
          filename = hunk.path,
          lnum = (span(hunk)),
          text = ('turn %d, %s: %s'):format(hunk.turn, hunk.status, first:sub(1, 200)),
        }
      end, self.hunks),
    })
    vim.cmd('botright copen')
  end)
end

return Review
