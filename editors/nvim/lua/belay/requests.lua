-- What the server asks of the editor. See docs/protocol.md.
local asks = require('belay.asks')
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
    ['belay/tasksChanged'] = function(all)
      project.tasks:take(all)
    end,
    ['window/showMessage'] = function(params)
      project:complain(params.message)
    end,
    ['belay/ask'] = function(ask)
      return asks.await(project, ask)
    end,
    ['belay/withdraw'] = function(params)
      asks.withdraw(project, params.id)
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
        buffers.reload(uri, project.connection.client)
      end
    end,
    ['belay/diagnostics'] = function(params)
      return diagnostics.errors(params.uris, params.waitMs)
    end,
    ['belay/autosave'] = function(params)
      vim.iter(params.uris):each(buffers.autosave)
    end,
    ['belay/navigate'] = function(query)
      return require('belay.navigation').answer(query)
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

return M
