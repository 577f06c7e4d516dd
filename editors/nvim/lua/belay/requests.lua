-- What the server asks of the editor. See docs/protocol.md.
local buffers = require('belay.buffers')
local diagnostics = require('belay.diagnostics') -- now, so that it sees which buffers have been checked

local M = {}

---@param project belay.Project
---@return table<string, function>
function M.handlers(project)
  local handlers = {
    ['belay/event'] = function(event)
      project:event(event)
    end,
    ['window/showMessage'] = function(params)
      project:complain(params.message)
    end,
    ['belay/ask'] = function(ask)
      return project.asks:await(ask)
    end,
    ['belay/withdraw'] = function(params)
      project.asks:withdraw(params.id)
    end,
    ['belay/open'] = function(params)
      project:revive()
      local buf = buffers.load(params.uri)
      if buf then
        project:attach(buf)
      end
    end,
    ['belay/save'] = function(params)
      buffers.save(params.uri, params.version, params.clean)
    end,
    ['belay/reload'] = function(params)
      for _, uri in ipairs(params.uris) do
        buffers.reload(uri, project.client)
      end
    end,
    ['belay/diagnostics'] = function(params)
      return diagnostics.errors(params.uri, params.waitMs)
    end,
    ['workspace/applyEdit'] = function(params)
      return buffers.apply(params.edit.documentChanges[1])
    end,
  }
  return vim.tbl_map(function(handler)
    return function(_, params)
      return handler(params) or vim.NIL
    end
  end, handlers)
end

---A code action leaves Visual mode on, which hides messages.
local function end_selection()
  if vim.fn.mode():match('^[vV\22]') then
    vim.cmd('normal! ' .. vim.keycode('<Esc>'))
  end
end

---Returns the client's side of the code actions, which shows them in the chat.
---@param project belay.Project
---@return table<string, fun(command: lsp.Command)>
function M.commands(project)
  ---@param command lsp.Command
  local function run(command)
    end_selection()
    local params = { command = command.command, arguments = command.arguments }
    project:converse((command.title:gsub('^Belay: ', '')), 'workspace/executeCommand', params)
  end
  return {
    ['belay.editSelection'] = run,
    ['belay.undo'] = run,
    ['belay.redo'] = run,
    ['belay.chat'] = function(command)
      run(command)
      project.chat:show()
    end,
    ['belay.promptEdit'] = function(command)
      end_selection()
      require('belay.selection').edit(project, command.arguments[1] --[[@as belay.Place]], '')
    end,
  }
end

return M
