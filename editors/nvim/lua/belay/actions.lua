-- The editor's side of the code actions.
local selection = require('belay.selection')

local M = {}

---Returns what all sources report on the lines of a range.
---@param params lsp.CodeActionParams
---@return lsp.Diagnostic[]
local function diagnostics_at(params)
  local buf, found = require('belay.buffers').find(params.textDocument.uri), {}
  for _, d in ipairs(buf and vim.diagnostic.get(buf) or {}) do
    if d.lnum <= params.range['end'].line and d.end_lnum >= params.range.start.line then
      local range = { start = { line = d.lnum, character = 0 }, ['end'] = { line = d.end_lnum, character = 1 } }
      table.insert(found, { range = range, message = d.message }) -- The server widens it to whole lines.
    end
  end
  return found
end

---Has a connection send the diagnostics of other servers and linters when it asks for code actions. Neovim sends
---a server only its own, which for Belay are the findings of a review.
---@param rpc vim.lsp.rpc.PublicClient
---@return vim.lsp.rpc.PublicClient
function M.with_diagnostics(rpc)
  local request = rpc.request
  rpc.request = function(method, params, ...)
    if method == 'textDocument/codeAction' and params and not vim.tbl_get(params, 'context', 'diagnostics', 1) then
      params =
        vim.tbl_deep_extend('force', vim.deepcopy(params), { context = { diagnostics = diagnostics_at(params) } })
    end
    return request(method, params, ...)
  end
  return rpc
end

---A code action leaves Visual mode on, which hides messages.
local function end_selection()
  if vim.fn.mode():match('^[vV\22]') then
    vim.cmd('normal! ' .. vim.keycode('<Esc>'))
  end
end

---Returns the commands of the code actions, which are shown in the chat.
---@param project belay.Project
---@return table<string, fun(command: lsp.Command)>
function M.commands(project)
  ---@param command lsp.Command
  ---@param after? fun()
  local function run(command, after)
    end_selection()
    local params = { command = command.command, arguments = command.arguments }
    project:converse((command.title:gsub('^Belay: ', '')), 'workspace/executeCommand', params, after)
  end
  return {
    ['belay.editSelection'] = function(command)
      run(command, selection.show_progress(command.arguments[1] --[[@as belay.Place]]))
    end,
    ['belay.undo'] = function(command)
      run(command)
    end,
    ['belay.redo'] = function(command)
      run(command)
    end,
    ['belay.chat'] = function(command)
      run(command)
      project.chat:show()
    end,
    ['belay.startTask'] = function(command)
      end_selection()
      project.tasks:launch(command.arguments[1] --[[@as table]])
    end,
    ['belay.promptTask'] = function(command)
      end_selection()
      project.tasks:start('', command.arguments[1] --[[@as belay.Place]])
    end,
    ['belay.promptEdit'] = function(command)
      end_selection()
      selection.edit(project, command.arguments[1] --[[@as belay.Place]], '')
    end,
  }
end

return M
