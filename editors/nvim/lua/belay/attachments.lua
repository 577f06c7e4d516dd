-- What the user can attach to a message, each taken as it is at that moment.
local projects = require('belay.projects')
local ui = require('belay.ui')

local M = {}

local TERMINAL_LINES = 200

---@class belay.Attachment
---@field name string What the user is shown.
---@field context table Its entry in the `context` of belay/chat.

---@param label string
---@param lines string[]
---@return belay.Attachment?
local function excerpt(label, lines)
  local text = table.concat(lines, '\n')
  if not text:find('%S') then
    return nil
  end
  return { name = ('%s (%s)'):format(label, ui.count(#lines, 'line')), context = { label = label, text = text } }
end

---@param project belay.Project
---@param buf integer
---@return string
local function name_of(project, buf)
  local path = vim.api.nvim_buf_get_name(buf)
  return vim.fs.relpath(project.root, path) or path
end

---Each returns nothing if there is nothing of its kind.
---@type table<string, fun(project: belay.Project): belay.Attachment?>
local sources = {}

function sources.buffer(project)
  local buf = vim.api.nvim_get_current_buf()
  if vim.b.belay_root then
    buf = vim.fn.winbufnr(ui.file_window() or -1)
  end
  if buf == -1 then
    return nil
  elseif projects.is_file(buf) and (project:has(buf) or not vim.bo[buf].modified) then
    return { name = name_of(project, buf), context = { uri = vim.uri_from_bufnr(buf) } }
  end
  local name = vim.fs.basename(vim.api.nvim_buf_get_name(buf))
  return excerpt(vim.trim('Buffer ' .. name), vim.api.nvim_buf_get_lines(buf, 0, -1, false))
end

function sources.diagnostics(project)
  local lines = {}
  for _, d in ipairs(vim.diagnostic.get()) do
    if project:holds(vim.api.nvim_buf_get_name(d.bufnr)) then
      local severity = vim.diagnostic.severity[d.severity]:lower()
      table.insert(lines, ('%s:%d: %s: %s'):format(name_of(project, d.bufnr), d.lnum + 1, severity, d.message))
    end
  end
  return excerpt('Diagnostics', lines)
end

function sources.diff()
  return { name = 'Git diff', context = { gitDiff = true } }
end

function sources.terminal()
  local latest
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    info.lastused = info.bufnr == vim.api.nvim_get_current_buf() and math.huge or info.lastused
    if vim.bo[info.bufnr].buftype == 'terminal' and (not latest or info.lastused >= latest.lastused) then
      latest = info
    end
  end
  local lines = latest and vim.api.nvim_buf_get_lines(latest.bufnr, 0, -1, false) or {}
  while lines[#lines] == '' do
    table.remove(lines)
  end
  return excerpt('Terminal output', vim.list_slice(lines, math.max(1, #lines - TERMINAL_LINES + 1)))
end

function sources.quickfix(project)
  local lines = vim.tbl_map(function(item)
    return (item.bufnr > 0 and ('%s:%d: '):format(name_of(project, item.bufnr), item.lnum) or '') .. item.text
  end, vim.fn.getqflist())
  return excerpt('Quickfix list', lines)
end

M.kinds = { 'buffer', 'diagnostics', 'diff', 'terminal', 'quickfix' }

---Returns an attachment of a kind, if there is anything of that kind.
---@param project belay.Project
---@param kind string
---@return belay.Attachment?
function M.take(project, kind)
  return sources[kind] and sources[kind](project)
end

---@param label string
---@param text string
---@return belay.Attachment?
function M.text(label, text)
  return excerpt(label, ui.lines(text))
end

---Offers all that can be attached now, and the ways to send less.
---@param project belay.Project
function M.pick(project)
  local draft, choices = project.draft, {}
  local function offer(name, action)
    table.insert(choices, { name = ui.one_line(name), action = action })
  end
  for _, kind in ipairs(M.kinds) do
    local attachment = M.take(project, kind)
    if attachment then
      offer(attachment.name, function()
        draft:attach(attachment)
      end)
    end
  end
  if draft.attachments[1] then
    offer('Remove the attachments', function()
      draft:detach()
    end)
  end
  offer(draft.with_location and 'Stop sending where I am' or 'Send where I am', function()
    draft:set_location(not draft.with_location)
  end)
  vim.ui.select(choices, {
    prompt = 'Attach to the next message',
    format_item = function(choice)
      return choice.name
    end,
  }, function(choice)
    if choice then
      vim.cmd.redraw() -- Neovim's own menu would stay on screen, and wait for Enter.
      choice.action()
    end
  end)
end

return M
