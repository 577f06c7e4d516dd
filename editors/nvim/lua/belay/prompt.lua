-- Where the user writes: several lines, with history and completion.
local mentions = require('belay.mentions')
local ui = require('belay.ui')

---@class belay.Prompt
---@field buf? integer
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
  vim.bo[buf].filetype = 'belay-prompt'
  vim.bo[buf].completeopt = 'menuone,noselect'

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
  vim.api.nvim_create_autocmd({ 'TextChangedI', 'TextChangedP' }, {
    buffer = buf,
    callback = function()
      self:complete()
    end,
  })
  self.project:start() -- it knows the commands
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

---@private
function Prompt:submit()
  local text = vim.trim(self:text())
  if text == '' then
    return self.project.asks:pending() and self.project.asks:focus()
  end
  if vim.fn.pumvisible() == 1 then
    vim.fn.complete(1, {})
  end
  if self.history[#self.history] ~= text then
    table.insert(self.history, text)
  end
  self.at = #self.history + 1
  self:set('')
  self.project:send(text)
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
  local capabilities = self.project.client and self.project.client.server_capabilities or {}
  local items = {}
  for _, command in
    ipairs(self.project.commands or vim.tbl_get(capabilities, 'experimental', 'belay', 'commands') or {})
  do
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
