-- Where the user writes: several lines, with history and completion.
local asks = require('belay.asks')
local mentions = require('belay.mentions')
local ui = require('belay.ui')

local ns = vim.api.nvim_create_namespace('belay.prompt')

---@class belay.Prompt
---@field buf? integer
---@field rows_below? integer How much its window has grown for what is shown below the text.
---@field private project belay.Project
---@field private history string[]
---@field private at integer The place in history; past its end is the draft.
---@field private draft string
---@field private files? string[] Kept while one name is being completed.
local Prompt = {}
Prompt.__index = Prompt

---@param project belay.Project
---@return belay.Prompt
function Prompt.new(project)
  return setmetatable({ project = project, history = {}, at = 1, draft = '' }, Prompt)
end

---@param keys string
local function press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), 'in', false)
end

---@return integer
function Prompt:create()
  local buf = ui.scratch('belay://' .. self.project.root .. '/prompt')
  self.buf = buf
  vim.bo[buf].completeopt = 'menuone,noselect'
  -- The prompt has its own menu, so blink.cmp and Neovim's 'autocomplete' must not open a second.
  vim.b[buf].completion = false
  if vim.fn.exists('+autocomplete') == 1 then
    vim.api.nvim_set_option_value('autocomplete', false, { buf = buf })
  end
  vim.bo[buf].filetype = 'belay-prompt'

  ui.map(buf, { 'n', 'i' }, '<CR>', 'send', function()
    if vim.fn.pumvisible() == 1 and vim.fn.complete_info({ 'selected' }).selected >= 0 then
      press('<C-y> ')
    else
      self:submit()
    end
  end)
  for key, step in pairs({ ['<Up>'] = -1, ['<Down>'] = 1 }) do
    ui.map(buf, { 'n', 'i' }, key, 'recall a message', function()
      if vim.fn.pumvisible() == 1 or vim.fn.line('.') ~= (step < 0 and 1 or vim.fn.line('$')) then
        press(key)
      else
        self:recall(step)
      end
    end)
  end
  ui.map(buf, 'i', '<Tab>', 'take the next completion', function()
    press(vim.fn.pumvisible() == 1 and '<C-n>' or '<Tab>')
  end)
  ui.map(buf, { 'n', 'i' }, '<C-a>', 'attach something', function()
    require('belay.attachments').pick(self.project)
  end)
  ui.map(buf, { 'n', 'i' }, '<C-y>', 'approve the plan', function()
    if vim.fn.pumvisible() == 0 and self.project:has_plan() then
      require('belay.commands').call('approve')
    else
      press('<C-y>')
    end
  end)
  vim.api.nvim_create_autocmd({ 'TextChangedI', 'TextChangedP' }, {
    buffer = buf,
    callback = function()
      if not vim.b[buf].completion then -- Otherwise the user has chosen their own engine.
        self:complete()
      end
    end,
  })
  self.project.connection:start() -- it knows the commands
  return buf
end

---@return string
function Prompt:text()
  return table.concat(vim.api.nvim_buf_get_lines(self.buf, 0, -1, false), '\n')
end

---@param text string
function Prompt:set(text)
  vim.api.nvim_buf_set_lines(self.buf, 0, -1, false, vim.split(text, '\n', { plain = true }))
end

---Sets the text, and leaves what was there in the history.
---@param text string
function Prompt:swap(text)
  local before = vim.trim(self:text())
  if before ~= '' and self.history[#self.history] ~= before then
    table.insert(self.history, before)
  end
  self.at = #self.history + 1
  self:set(text)
end

---Shows what will go with the message: where the user is above the text, and the attachments below it.
---@param win integer
function Prompt:show_draft(win)
  local draft, location = self.project.draft, require('belay.location')
  local where = draft.with_location and location.describe(location.get(self.project))
  local bar = where and 'with ' .. where or draft.with_location and 'with no file' or 'without where you are'
  bar = '%#BelayDim#' .. ui.fit(bar, vim.api.nvim_win_get_width(win)):gsub('%%', '%%%%') .. '%<'
  if vim.wo[win].winbar ~= bar then
    ui.style(win, { winbar = bar })
  end
  local below = vim.tbl_map(function(attachment)
    return { { '+ ' .. ui.one_line(attachment.name), 'BelayTool' } }
  end, draft.attachments)
  if draft.replaces then
    table.insert(below, 1, { { 'Sending rewinds to this message', 'BelayNotice' } })
  end
  vim.api.nvim_buf_set_extmark(
    self.buf,
    ns,
    vim.api.nvim_buf_line_count(self.buf) - 1,
    0,
    { id = 1, virt_lines = below }
  )
  if #below ~= self.rows_below then
    vim.api.nvim_win_set_height(win, vim.api.nvim_win_get_height(win) + #below - (self.rows_below or 0))
    self.rows_below = #below
  end
end

---@private
function Prompt:submit()
  local text = vim.trim(self:text())
  if text == '' then
    return asks.pending() and asks.focus(self.project)
  end
  if vim.fn.pumvisible() == 1 then
    vim.fn.complete(1, {})
  end
  self:swap('')
  self.project.draft:send(text, { replaces = self.project.draft.replaces })
end

---@private
---@param step integer
function Prompt:recall(step)
  local to = self.at + step
  if to < 1 or to > #self.history + 1 then
    return
  end
  self.draft = self.history[self.at] and self.draft or self:text()
  self.at = to
  self:set(self.history[to] or self.draft)
  vim.fn.cursor(step < 0 and 1 or vim.fn.line('$'), vim.v.maxcol)
end

---@private
---@param word string
---@return table[]
function Prompt:commands(word)
  local items = {}
  for _, command in ipairs(self.project:chat_commands()) do
    if vim.startswith(command.name, word) then
      table.insert(items, { word = command.name, menu = command.description })
    end
  end
  return items
end

---Offers the commands or files that fit the word before the cursor.
---@private
function Prompt:complete()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col('.') - 1)
  local word = before:match('%S*$')
  if vim.fn.pumvisible() == 1 and vim.fn.complete_info({ 'selected' }).selected >= 0 then
    return -- the user is choosing
  end
  if word:sub(1, 1) == '@' then
    self.files = self.files or mentions.files(self.project.root)
    local found = #word > 1 and vim.fn.matchfuzzy(self.files, word:sub(2)) or self.files
    vim.fn.complete(
      #before - #word + 1,
      vim.tbl_map(function(name)
        return { word = mentions.write(self.project.root, vim.fs.joinpath(self.project.root, name)), equal = 1 }
      end, vim.list_slice(found, 1, 30))
    )
    return
  end
  self.files = nil
  if word == before and word:sub(1, 1) == '/' and vim.fn.line('.') == 1 then
    vim.fn.complete(1, self:commands(word))
  end
end

return Prompt
