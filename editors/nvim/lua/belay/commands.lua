-- The subcommands of :Belay.
local attachments = require('belay.attachments')
local projects = require('belay.projects')
local task_actions = require('belay.task_actions')
local ui = require('belay.ui')

local M = {}

---@alias belay.Args {range: integer, line1: integer, line2: integer}

---@class belay.Command
---@field run fun(project: belay.Project, rest: string, args: belay.Args)
---@field choices? string[] For its argument.

---@type table<string, belay.Command>
local commands = {}

commands.chat = {
  run = function(project, rest, args)
    local has_text = rest ~= ''
    if args.range > 0 then
      if not projects.is_file(0) then
        return ui.warn('this buffer is not a file, so its lines cannot be attached')
      end
      rest = require('belay.mentions').write(project.root, vim.api.nvim_buf_get_name(0), args.line1, args.line2)
        .. ' '
        .. rest
    end
    project.chat:show()
    if has_text then
      return project.draft:send(rest)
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

commands.task = {
  choices = { '--until', '--attempts', '--model' },
  run = function(project, rest, args)
    if task_actions.is_action(project, rest) then
      return task_actions.run(project, rest)
    elseif args.range > 0 and not projects.is_file(0) then
      return ui.warn('this buffer is not a file: give it a name first')
    end
    project.tasks:start(rest, args.range > 0 and require('belay.selection').place(args) or nil)
  end,
}

commands.tasks = {
  choices = task_actions.names,
  run = function(project, rest)
    if rest == '' then
      return project.tasks.list:open()
    end
    task_actions.run(project, rest)
  end,
}

for name, run in pairs({
  answer = function(project)
    require('belay.asks').focus(project)
  end,
  cancel = function(project)
    project:cancel()
  end,
  retry = function(project)
    project:converse('Retry', 'belay/retry', {})
  end,
  resend = function(project)
    local in_transcript = vim.api.nvim_get_current_buf() == project.transcript.page.buf
    local message = project.transcript:last_message(in_transcript and vim.fn.line('.') or nil)
    if not message then
      return ui.warn('there is no message to edit')
    end
    project.draft:replace(message)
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
  models = function(project)
    require('belay.pickers').models(project)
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

for _, verb in ipairs({ 'keep', 'revert' }) do
  commands[verb] = {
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
        return project.draft:send(('/%s %s'):format(name, rest))
      end
      local arguments = name == 'redo' and project.review.redo and { { sessionId = project.review.redo } } or nil
      project:converse(name, 'workspace/executeCommand', { command = 'belay.' .. name, arguments = arguments })
    end,
  }
end

commands.comment = {
  run = function(project, rest)
    local hunks = project.review:select('hunk')
    local function send(text)
      if hunks and text and vim.trim(text) ~= '' then
        project.draft:send(text, { hunk = hunks[1] })
      end
    end
    if hunks and rest == '' then
      return vim.ui.input({ prompt = 'Comment on this hunk: ' }, send)
    end
    send(rest)
  end,
}

commands.attach = {
  choices = { 'none', unpack(attachments.kinds) },
  run = function(project, rest)
    if rest == '' then
      return attachments.pick(project)
    elseif rest == 'none' then
      return project.draft:detach()
    end
    local attachment = attachments.take(project, rest)
    if not attachment then
      return ui.warn(('there is nothing to attach as %q'):format(rest))
    end
    project.draft:attach(attachment)
  end,
}

commands.location = {
  choices = { 'on', 'off' },
  run = function(project, rest)
    if rest ~= '' and rest ~= 'on' and rest ~= 'off' then
      return ui.warn('use :Belay location on, or off')
    end
    project.draft:set_location(rest == 'on' or rest == '' and not project.draft.with_location)
    ui.notify(project.draft.with_location and 'messages say where you are' or 'messages do not say where you are')
  end,
}

commands.approve = {
  choices = { 'default', 'acceptEdits', 'auto' },
  run = function(project, rest)
    project:converse('Approve the plan', 'belay/approvePlan', { mode = rest ~= '' and rest or nil })
  end,
}

commands.mode = {
  choices = { 'plan', 'default', 'acceptEdits', 'auto', 'dangerouslySkipPermissions' },
  run = function(project, rest)
    local function show(settings)
      project:inform(('The mode is %s.'):format(settings.mode or 'not set'))
    end
    if rest ~= '' then
      return project:request('belay/setMode', { mode = rest }, show)
    end
    project.connection:when_ready(function()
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
    local provider, model = rest:match('^(%S+)%s+(.+)$')
    if provider then
      return project:set_model({ provider = provider:lower(), model = model })
    end
    project:request('belay/models', {}, function(choice)
      if rest == '' then
        return project:inform(describe_models(choice))
      end
      project:set_model(
        vim.list_contains(choice.providers, rest:lower()) and { provider = rest:lower() } or { model = rest }
      )
    end)
  end,
}

---@param name any
---@return boolean
function M.exists(name)
  return commands[name] ~= nil
end

---Runs a subcommand in the current project.
---@param name string
---@param rest? string Its argument.
---@param args? belay.Args Its range, by default the cursor's line.
function M.call(name, rest, args)
  if vim.fn.has('nvim-0.11') == 0 then
    return ui.warn('the plugin needs Neovim 0.11 or later')
  end
  args = args or { range = 0, line1 = vim.fn.line('.'), line2 = vim.fn.line('.') }
  local ran, failure = pcall(commands[name].run, projects.current(), rest or '', args)
  if not ran then -- Neovim has refused something, as it does in the command-line window.
    ui.warn(tostring(failure):match('E%d+:[^\n]*') or tostring(failure):match('[^\n]*'))
  end
end

---@param args vim.api.keyset.create_user_command.command_args
function M.run(args)
  local name, rest = args.args:match('^%s*(%S*)%s*(.-)%s*$')
  if name ~= '' and not commands[name] then
    return ui.warn(('there is no subcommand %q; to send a message, use :Belay chat %s'):format(name, args.args))
  end
  M.call(name ~= '' and name or 'chat', rest, { range = args.range, line1 = args.line1, line2 = args.line2 })
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local name = line:match('Belay%s+(%S+)%s')
  local choices = name and (commands[name] and commands[name].choices or {}) or vim.fn.sort(vim.tbl_keys(commands))
  if line:match('Belay%s+tasks%s+%S+%s') then
    choices = vim.tbl_map(function(task)
      return task.id
    end, projects.current().tasks:with_attempts())
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, choices)
end

return M
