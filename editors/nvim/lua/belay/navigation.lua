-- Puts the model's questions about code to the user's other language servers. See docs/protocol.md.
local buffers = require('belay.buffers')
local servers = require('belay.servers')

local M = {}

---How long a buffer that has no server is given to get one.
local ATTACH_MS = 1500

---@class belay.Query
---@field kind 'definition'|'references'|'symbols'|'hover'|'rename'
---@field uri? string
---@field position? lsp.Position In UTF-16.
---@field query? string
---@field newName? string

---Flattens the shapes in which LSP gives locations and symbols.
---@param result table
---@param uri? string The document that was asked about.
---@return {locations: table[]}
local function locations(result, uri)
  local found = {}
  local function add(items)
    for _, item in ipairs(items) do
      local place = item.location or item
      local start = { line = 0, character = 0 } -- A workspace symbol may have no range.
      table.insert(found, {
        uri = place.targetUri or place.uri or uri,
        range = place.targetSelectionRange or place.selectionRange or place.range or { start = start, ['end'] = start },
        name = item.name,
        kind = vim.lsp.protocol.SymbolKind[item.kind or 0],
      })
      add(type(item.children) == 'table' and item.children or {})
    end
  end
  add(vim.islist(result) and result or { result })
  return { locations = found }
end

---@param result lsp.Hover
---@return {text: string}
local function hover(result)
  return { text = table.concat(vim.lsp.util.convert_input_to_markdown_lines(result.contents or ''), '\n') }
end

---@param edit lsp.WorkspaceEdit
---@return {changes?: table[], fault?: string}
local function changes(edit)
  local found = {}
  for _, change in ipairs(edit.documentChanges or {}) do
    if change.kind then
      return { fault = 'This rename would create, move or delete files, so make it with edits.' }
    end
    table.insert(found, { uri = change.textDocument.uri, edits = change.edits })
  end
  for uri, edits in pairs(not found[1] and edit.changes or {}) do
    table.insert(found, { uri = uri, edits = edits })
  end
  return { changes = found }
end

---@type table<string, {method: string, convert: fun(result: table, uri?: string): table}>
local KINDS = {
  definition = { method = 'textDocument/definition', convert = locations },
  references = { method = 'textDocument/references', convert = locations },
  symbols = { method = 'textDocument/documentSymbol', convert = locations },
  search = { method = 'workspace/symbol', convert = locations },
  hover = { method = 'textDocument/hover', convert = hover },
  rename = { method = 'textDocument/rename', convert = changes },
}

---@param query belay.Query
---@param buf integer?
---@param encoding string
---@return table
local function params_for(query, buf, encoding)
  if query.query or not buf then
    return { query = query.query or '' }
  end
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) }, newName = query.newName }
  if query.kind ~= 'symbols' then
    local line = vim.fn.getbufoneline(buf, query.position.line + 1)
    local byte = vim.str_byteindex(line, 'utf-16', query.position.character, false)
    params.position = { line = query.position.line, character = vim.str_utfindex(line, encoding, byte, false) }
    params.context = query.kind == 'references' and { includeDeclaration = true } or nil
  end
  return params
end

---Returns the servers that can answer, once those that are starting have started.
---@param buf integer?
---@param method string
---@param deadline number
---@return vim.lsp.Client[]
local function able(buf, method, deadline)
  servers.wait(buf and vim.uv.now() + ATTACH_MS or 0, function()
    return servers.of(buf)[1]
  end)
  servers.wait((vim.uv.now() + deadline) / 2, function()
    return vim.iter(servers.of(buf)):all(function(client)
      return client.initialized
    end)
  end)
  return vim.tbl_filter(function(client)
    return client.initialized and client:supports_method(method, buf)
  end, servers.of(buf))
end

---Answers belay/navigate. It runs in a coroutine.
---@param query belay.Query
---@return table
function M.answer(query)
  local searching = query.kind == 'symbols' and (query.query or not query.uri)
  local kind = KINDS[searching and 'search' or query.kind]
  local deadline = vim.uv.now() + (query.kind == 'rename' and 10000 or 20000)
  local buf = query.uri and buffers.load(query.uri)
  local clients = kind and (buf or searching) and able(buf, kind.method, deadline) or {}
  if not clients[1] then
    return { fault = 'No language server in the editor can answer that for this file.' }
  end

  local answer, fault
  for _, client in ipairs(clients) do
    local result, why =
      servers.request(client, kind.method, params_for(query, buf, client.offset_encoding), buf, deadline)
    fault = fault or why
    if type(result) == 'table' and next(result) then
      local found = kind.convert(result, query.uri)
      found.encoding = client.offset_encoding
      if not searching then
        return found
      end
      vim.list_extend(found.locations, answer and answer.locations or {}) -- Each language has its own symbols.
      answer = found
    end
  end
  return answer or fault and { fault = fault } or kind.convert({})
end

return M
