-- The subcommands of :Belay.
local projects = require('belay.projects')
local ui = require('belay.ui')

local M = {}

---@alias belay.Args vim.api.keyset.create_user_command.command_args

---@class belay.Command
---@field run fun(project: belay.Project, rest: string, args: belay.Args)
---@field choices? string[] For its argument.

---@type table<string, belay.Command>
local commands = {}

commands.chat = {
  run = function(project, rest, args)
    if args.range > 0 then
      if not projects.is_file(0) then
        return ui.warn('this buffer is not a file, so its lines cannot be attached')
      end
      rest = require('belay.mentions').write(project.root, vim.api.nvim_buf_get_name(0), args.line1, args.line2)
        .. ' '
        .. rest
    end
    project.chat:show()
    if args.fargs[2] then
      return project:send(rest)
    end
    if rest ~= '' then
      project.chat.prompt:set(project.chat.prompt:text() .. rest)
    end
    project.chat:focus()
  end,
}

commands.toggle = {
  run = function(project)
    if project.chat:visible() then
      project.chat:close()
    else
      project.chat:focus()
    end
  end,
}

commands.edit = {
  run = function(project, rest, args)
    if not projects.is_file(0) then
      return ui.warn('this buffer is not a file: give it a name first')
    end
    local selection = require('belay.selection')
    selection.edit(project, selection.place(args), rest)
  end,
}

for name, run in pairs({
  answer = function(project)
    project.asks:focus()
  end,
  cancel = function(project)
    project:cancel()
  end,
  new = function(project)
    project:use_session()
  end,
  next = function(project)
    project.review:jump(1)
  end,
  prev = function(project)
    project.review:jump(-1)
  end,
  changes = function(project)
    project.review:list()
  end,
  sessions = function(project, rest)
    require('belay.pickers').sessions(project, rest)
  end,
  memory = function(project)
    require('belay.pickers').memory(project)
  end,
  notes = function(project)
    require('belay.pickers').edit_notes(project)
  end,
}) do
  commands[name] = { run = run }
end

for name, verb in pairs({ keep = 'keep', revert = 'undo' }) do
  commands[name] = {
    choices = { 'hunk', 'file', 'turn', 'all' },
    run = function(project, rest)
      project.review:settle(verb, rest ~= '' and rest or 'hunk')
    end,
  }
end

for _, name in ipairs({ 'undo', 'redo' }) do
  commands[name] = {
    run = function(project, rest)
      if rest ~= '' then -- Only the chat command can read a scope that the user has typed.
        return project:send(('/%s %s'):format(name, rest))
      end
      project:converse(name, 'workspace/executeCommand', { command = 'belay.' .. name })
    end,
  }
end

commands.mode = {
  choices = { 'plan', 'default', 'acceptEdits', 'auto', 'dangerouslySkipPermissions' },
  run = function(project, rest)
    local function show(settings)
      project:inform(('The mode is %s.'):format(settings.mode or 'not set'))
    end
    if rest ~= '' then
      return project:request('belay/setMode', { mode = rest }, show)
    end
    project:when_ready(function()
      show(project.status)
    end)
  end,
}

---@param choice {current: string, models: string[], providers: string[], fault?: string}
---@return string
local function describe_models(choice)
  local lines = { choice.current ~= '' and ('The model is %s.'):format(choice.current) or nil }
  table.insert(lines, choice.fault)
  table.insert(lines, choice.models[1] and 'Its server has: ' .. table.concat(choice.models, ', '))
  table.insert(lines, choice.providers[1] and 'Your providers: ' .. table.concat(choice.providers, ', '))
  return table.concat(lines, '\n')
end

commands.model = {
  run = function(project, rest)
    local function set(params)
      project:request('belay/setModel', params, function(result)
        project:inform(('The model is %s.'):format(result.model))
      end)
    end
    local provider, model = rest:match('^(%S+)%s+(.+)$')
    if provider then
      return set({ provider = provider:lower(), model = model })
    end
    project:request('belay/models', {}, function(choice)
      if rest == '' then
        return project:inform(describe_models(choice))
      end
      set(vim.list_contains(choice.providers, rest:lower()) and { provider = rest:lower() } or { model = rest })
    end)
  end,
}

---@param args belay.Args
function M.run(args)
  if vim.fn.has('nvim-0.11') == 0 then
    return ui.warn('the plugin needs Neovim 0.11 or later')
  end
  local name, rest = args.args:match('^%s*(%S*)%s*(.-)%s*$')
  local command = commands[name ~= '' and name or 'chat']
  if not command then
    return ui.warn(('there is no subcommand %q; to send a message, use :Belay chat %s'):format(name, args.args))
  end
  local ran, failure = pcall(command.run, projects.current(), rest, args)
  if not ran then -- Neovim has refused something, as it does in the command-line window
    ui.warn(tostring(failure):match('E%d+:[^\n]*') or tostring(failure):match('[^\n]*'))
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local name = line:match('Belay%s+(%S+)%s')
  local choices = name and (commands[name] and commands[name].choices or {}) or vim.fn.sort(vim.tbl_keys(commands))
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, choices)
end

return M
