-- The window that lists a project's tasks.
local ui = require('belay.ui')

local ns = vim.api.nvim_create_namespace('belay.task_list')

local GROUPS = {
  running = 'BelayWorking',
  waiting = 'BelayNotice',
  passed = 'BelayPassed',
  done = 'BelayPassed',
  failed = 'BelayError',
  stopped = 'BelayNotice',
  applied = 'BelayDim',
}

---@alias belay.Row {id?: string, parts: {[1]: string, [2]?: string}[]} A line, as texts with their highlights.

---@class belay.TaskList
---@field private project belay.Project
---@field private buf? integer
---@field private rows belay.Row[]
---@field private width? integer The width that the rows were laid out for.
local List = {}
List.__index = List

---@param project belay.Project
---@return belay.TaskList
function List.new(project)
  return setmetatable({ project = project, rows = {} }, List)
end

---@param task belay.Task
---@return string
local function remark(task)
  if task.ask then
    return ui.shorten(task.ask.title, 24)
  end
  return task.changed and ('%s, %s'):format(ui.count(#task.changed, 'file'), ui.count(task.lines, 'line')) or ''
end

---@param task belay.Task
---@param width integer
---@return belay.Row
local function row_of(task, width)
  local is_attempt, status = task.id:find('.', 1, true), task.applied and 'applied' or task.status
  local id, state, after = task.id .. '  ', ('%-7s  '):format(status), '  ' .. remark(task)
  id = is_attempt and '  ' .. id or id
  local room = math.max(10, width - vim.fn.strdisplaywidth(id .. state .. after) - 1)
  local title = ui.shorten(is_attempt and (task.model or '') or ui.lines(vim.trim(task.prompt))[1], room)
  return { id = task.id, parts = { { id, 'BelayDim' }, { state, GROUPS[status] }, { title }, { after, 'BelayDim' } } }
end

---Returns the lines that name the keys.
---@param width integer
---@return belay.Row[]
local function legend(width)
  local rows, used = {}, math.huge
  local keys = vim.deepcopy(require('belay.task_actions').keys)
  for _, entry in ipairs(vim.list_extend(keys, { { key = 'n', action = 'new' }, { key = 'q', action = 'close' } })) do
    local key, label = entry.key == '<CR>' and 'Enter' or entry.key, (' %s  '):format(entry.action)
    if used + #key + #label > width then
      rows[#rows + 1], used = { parts = {} }, 0
    end
    vim.list_extend(rows[#rows].parts, { { key, 'BelayTool' }, { label, 'BelayDim' } })
    used = used + #key + #label
  end
  return rows
end

---Returns the id of the latest task that is not applied.
---@param all belay.Task[]
---@return string?
local function newest_open(all)
  local found = vim.iter(all):rfind(function(task)
    return not task.applied
  end)
  return found and found.id
end

---@private
---@param width integer
---@return belay.Row[]
function List:layout(width)
  local tasks, rows = self.project.tasks, {}
  for _, task in ipairs(tasks:with_attempts()) do
    table.insert(rows, row_of(task, width))
    local fault = tasks.faults[task.id] and tasks.faults[task.id]:gsub('run `task update [^`]*`', 'press u.')
    table.insert(rows, fault and { id = task.id, parts = { { '  ' .. ui.one_line(fault), 'BelayError' } } } or nil)
  end
  if not rows[1] then
    return { { parts = { { 'There are no tasks. n starts one, and q closes this list.', 'BelayDim' } } } }
  end
  table.insert(rows, { parts = {} })
  return vim.list_extend(rows, legend(width))
end

---@private
---@param win integer
---@return string?
function List:id_at_cursor(win)
  return (self.rows[vim.api.nvim_win_get_cursor(win)[1]] or {}).id
end

---Makes a change to a tab's layout, after which windows such as the chat's prompt have their fixed heights again.
---@param tab integer
---@param change fun()
local function sparing_fixed_heights(tab, change)
  local heights = {}
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(tab)) do
    local is_list = vim.bo[vim.api.nvim_win_get_buf(win)].filetype == 'belay-tasks'
    heights[win] = vim.wo[win].winfixheight and not is_list and vim.api.nvim_win_get_height(win) or nil
  end
  change()
  for win, height in pairs(heights) do
    if vim.api.nvim_win_is_valid(win) then
      vim.api.nvim_win_set_height(win, height)
    end
  end
end

---Gives the list the height of its text, up to half of the screen.
---@param win integer
local function fit_height(win)
  local tab = vim.api.nvim_win_get_tabpage(win)
  local height = math.min(vim.api.nvim_win_text_height(win, {}).all, math.floor(vim.o.lines / 2))
  if vim.fn.winlayout(vim.api.nvim_tabpage_get_number(tab))[1] == 'col' then -- Otherwise the command line would grow.
    sparing_fixed_heights(tab, function()
      vim.api.nvim_win_set_height(win, height)
    end)
    vim.fn.win_execute(win, 'call winrestview({"topline": 1})')
  end
end

---Brings the list up to date, if it is open. The cursor stays on its task.
function List:draw()
  local buf = self.buf
  local win = buf and ui.loaded(buf) and vim.fn.win_findbuf(buf)[1]
  if not (buf and win) then
    return
  end
  local id = self:id_at_cursor(win) or not (self.rows[1] or {}).id and newest_open(self.project.tasks.all)
  self.width = vim.api.nvim_win_get_width(win)
  self.rows = self:layout(self.width)
  local lines = vim.tbl_map(function(row)
    return vim.iter(row.parts):fold('', function(line, part)
      return line .. part[1]
    end)
  end, self.rows)
  vim.api.nvim_buf_clear_namespace(buf, ns, 0, -1)
  ui.write(buf, 0, lines)
  for i, row in ipairs(self.rows) do
    local column = 0
    for _, part in ipairs(row.parts) do
      vim.api.nvim_buf_set_extmark(buf, ns, i - 1, column, { end_col = column + #part[1], hl_group = part[2] })
      column = column + #part[1]
    end
    if id and row.id == id and self:id_at_cursor(win) ~= id then
      vim.api.nvim_win_set_cursor(win, { i, 0 })
    end
  end
  fit_height(win)
end

---@private
---@return integer
function List:create()
  local project = self.project
  local buf = ui.scratch('belay://' .. project.root .. '/tasks')
  vim.bo[buf].bufhidden, vim.bo[buf].undolevels, vim.b[buf].belay_root = 'wipe', -1, project.root
  require('belay.task_actions').bind(buf, project, function()
    return self:id_at_cursor(0)
  end)
  ui.map(buf, 'n', 'n', 'start a task', function()
    project.tasks:start('')
  end)
  ui.map(buf, 'n', 'q', 'close the list', function()
    self:close()
  end)
  vim.api.nvim_create_autocmd('WinResized', {
    callback = function()
      local win = vim.fn.win_findbuf(buf)[1]
      if win and vim.api.nvim_win_get_width(win) ~= self.width then
        self:draw()
      end
      return not ui.loaded(buf)
    end,
  })
  vim.bo[buf].filetype = 'belay-tasks'
  return buf
end

---Opens the list at the foot of the screen, and goes there.
function List:open()
  if not ui.loaded(self.buf) then
    self.buf, self.rows = self:create(), {}
  end
  local win = vim.fn.bufwinid(self.buf)
  if win == -1 then
    local others = vim.fn.win_findbuf(self.buf)
    sparing_fixed_heights(0, function()
      win = vim.api.nvim_open_win(self.buf, false, { split = 'below', win = -1, height = 1 })
    end)
    ui.style(win, ui.plain)
    ui.style(win, { winfixheight = true, cursorline = true, breakindent = true, foldenable = false })
    ui.style(win, { fillchars = 'eob: ', statusline = ' Belay tasks' })
    for _, other in ipairs(others) do -- in another tab
      vim.api.nvim_win_close(other, true)
    end
  end
  vim.api.nvim_set_current_win(win)
  self:draw()
  self.project.connection:start()
end

---@return boolean
function List:focused()
  return vim.api.nvim_get_current_buf() == self.buf
end

function List:close()
  if self:focused() then
    vim.cmd.wincmd('p')
  end
  if ui.loaded(self.buf) then
    sparing_fixed_heights(0, function()
      vim.api.nvim_buf_delete(self.buf, { force = true })
    end)
  end
end

return List
