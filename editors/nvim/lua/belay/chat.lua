-- The chat split: the transcript, and the prompt below it.
local asks = require('belay.asks')
local ui = require('belay.ui')

---@class belay.Chat
---@field prompt belay.Prompt
---@field private project belay.Project
local Chat = {}
Chat.__index = Chat

---@param buf integer?
---@return integer?
local function window_of(buf)
  local win = ui.loaded(buf) and vim.fn.bufwinid(buf --[[@as integer]]) or -1
  return win ~= -1 and win or nil
end

---@param project belay.Project
---@return belay.Chat
function Chat.new(project)
  local self = setmetatable({ project = project, prompt = require('belay.prompt').new(project) }, Chat)
  local due = false
  local events = { 'CursorMoved', 'TextChanged', 'TextChangedI', 'BufEnter', 'WinScrolled', 'DiagnosticChanged' }
  vim.api.nvim_create_autocmd(events, {
    callback = function()
      if not due and window_of(self.prompt.buf) then
        due = true
        vim.defer_fn(function()
          due = false
          self:show_draft()
        end, 30)
      end
    end,
  })
  vim.api.nvim_create_autocmd('VimResized', {
    callback = function()
      self:retitle()
    end,
  })
  return self
end

---@return integer?
function Chat:window()
  return window_of(self.project.transcript.page.buf)
end

---@return boolean
function Chat:visible()
  return self:window() ~= nil
end

---Gives a buffer of the chat its keys.
---@private
---@param buf integer
function Chat:adopt(buf)
  vim.b[buf].belay_root = self.project.root
  ui.map(buf, { 'n', 'i' }, '<C-c>', 'cancel the turn', function()
    if self.project.draft.replaces then
      return self.project.draft:replace(nil)
    end
    self.project:cancel()
    vim.cmd.stopinsert()
  end)
  ui.map(buf, 'n', 'q', 'close the chat', function()
    self:close()
  end)
  for _, key in ipairs({ 'gf', 'gF' }) do
    ui.map(buf, 'n', key, 'open the file beside the chat', function()
      require('belay.mentions').follow(self.project.root)
    end)
  end
  -- Neither half is of use without the other.
  vim.api.nvim_create_autocmd('BufWinLeave', {
    buffer = buf,
    callback = vim.schedule_wrap(function()
      if not (self:window() and window_of(self.prompt.buf)) then
        self:close()
      end
    end),
  })
end

---@private
---@return integer
function Chat:transcript_buffer()
  local page = self.project.transcript.page
  if not ui.loaded(page.buf) then
    local buf = ui.scratch('belay://' .. self.project.root .. '/chat')
    vim.bo[buf].undolevels = -1
    vim.bo[buf].filetype = 'belay'
    vim.bo[buf].syntax = 'markdown'
    vim.api.nvim_buf_call(buf, function()
      vim.cmd('silent! syntax clear markdownError') -- It takes the underscore in a name for a mistake.
    end)
    self:adopt(buf)
    for _, key in ipairs({ 'i', 'a', 'o' }) do
      ui.map(buf, 'n', key, 'go to the prompt', function()
        self:focus()
      end)
    end
    ui.map(buf, 'n', '<CR>', 'open or close a fold', function()
      vim.cmd('silent! normal! za')
    end)
    ui.map(buf, 'n', 'c', 'edit this message and send it again', function()
      require('belay.commands').call('resend')
    end)
    ui.map(buf, 'n', 'R', 'retry', function()
      require('belay.commands').call('retry')
    end)
    page.buf = buf
    self.project.review:mark(buf)
  end
  return page.buf
end

---Opens the chat, and leaves the focus where it is.
function Chat:show()
  local win, fresh = self:window(), not self:visible()
  if not win then
    local width = math.floor(vim.o.columns * require('belay.config').get().width)
    win =
      vim.api.nvim_open_win(self:transcript_buffer(), false, { split = 'right', win = -1, width = math.max(width, 40) })
    ui.style(win, ui.plain)
    ui.style(win, {
      winfixwidth = true,
      breakindent = true,
      smoothscroll = true,
      conceallevel = 0, -- no link hides its target
      foldmethod = 'manual',
      foldtext = '',
      foldlevel = 0,
      foldenable = true,
      fillchars = 'fold: ,eob: ',
      winhighlight = 'Folded:Normal',
      statusline = ' ',
    })
  end
  if not window_of(self.prompt.buf) then
    if not ui.loaded(self.prompt.buf) then
      self:adopt(self.prompt:create())
    end
    local below = vim.api.nvim_open_win(self.prompt.buf, false, { split = 'below', win = win, height = 4 })
    self.prompt.rows_below = 0
    ui.style(below, ui.plain)
    ui.style(below, { winfixheight = true, winfixwidth = true, foldmethod = 'manual', fillchars = 'eob: ' })
  end
  if fresh then
    self.project.transcript.page:show_in(vim.api.nvim_win_get_buf(win))
    vim.fn.win_execute(win, 'normal! Gzb')
  end
  self:retitle()
end

---Opens the chat, and goes to the end of the prompt.
function Chat:focus()
  self:show()
  vim.api.nvim_set_current_win(window_of(self.prompt.buf) --[[@as integer]])
  vim.api.nvim_win_set_cursor(0, { vim.fn.line('$'), 0 })
  vim.cmd('startinsert!')
end

function Chat:close()
  if vim.api.nvim_get_current_buf() == self.prompt.buf then
    vim.cmd.stopinsert() -- or the next keys would land in a file
  end
  for _, buf in pairs({ self.prompt.buf, self.project.transcript.page.buf }) do
    local win = window_of(buf)
    if win and not pcall(vim.api.nvim_win_close, win, true) then -- it is the last
      vim.api.nvim_win_call(win, vim.cmd.enew)
    end
  end
end

---@package
function Chat:show_draft()
  local win = window_of(self.prompt.buf)
  if win then
    self.prompt:show_draft(win)
  end
end

---Brings the status above the chat, and the hint below it, up to date.
function Chat:retitle()
  local project, win, below = self.project, self:window(), window_of(self.prompt.buf)
  if win then
    local status = require('belay.status').line(project)
    if vim.fn.strdisplaywidth(status) > vim.api.nvim_win_get_width(win) then
      status = ui.fit((status:gsub('^Belay · ', '')), vim.api.nvim_win_get_width(win))
    end
    ui.style(win, { winbar = status .. '%<' })
  end
  if below then
    local hint = asks.pending(project) and 'Enter on an empty prompt: go to the ask'
      or project.draft.replaces and 'Enter: resend · Ctrl-C: do not rewind'
      or project:has_plan() and 'Ctrl-Y: approve the plan · Enter: send'
      or project:working() and 'Enter: steer · Ctrl-C: cancel'
      or 'Enter: send · Ctrl-A: attach · / · @ · Ctrl-J: new line'
    ui.style(below, { statusline = ' ' .. ui.fit(hint, vim.api.nvim_win_get_width(below) - 1) .. '%<' })
    self:show_draft()
  end
  vim.cmd.redrawstatus({ bang = true })
  require('belay.alerts').emit('BelayStatus', require('belay.status').state(project))
end

return Chat
