-- Uses each feature of the server through Neovim's own commands. `try-neovim.sh` runs it in a copy
-- of the demo. A failed step ends Neovim with exit status 1.

local TIMEOUT_MS = 30000
local SOURCES = "storefront/src/main/java/shop/"

local function wait_until(description, condition)
  assert(vim.wait(TIMEOUT_MS, condition), "timed out: " .. description)
  io.stdout:write("passed: " .. description .. "\n")
end

local function move_cursor(path, text)
  vim.cmd("silent drop " .. path)
  assert(vim.wait(TIMEOUT_MS, function()
    return #vim.lsp.get_clients({ bufnr = 0 }) > 0
  end), "no server attached to " .. path)
  assert(vim.fn.search("\\V" .. text, "cw") > 0, path .. " has no " .. text)
end

local function find_diagnostic(path, rule)
  return vim.iter(vim.diagnostic.get()):find(function(diagnostic)
    return diagnostic.code == rule and vim.endswith(vim.api.nvim_buf_get_name(diagnostic.bufnr), path)
  end)
end

local function apply_action(title_start)
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return vim.startswith(action.title, title_start)
    end,
  })
end

-- Calls `request` with options that collect its list, and waits for one entry for each of `expected`.
local function wait_for_list(description, request, expected)
  local entries
  request({
    on_list = function(list)
      entries = vim.tbl_map(function(item)
        return vim.fs.basename(item.filename) .. ":" .. item.lnum
      end, list.items)
      table.sort(entries)
    end,
  })
  wait_until(description, function()
    return vim.deep_equal(entries, expected)
  end)
end

move_cursor(SOURCES .. "Keys.java", "CART")
wait_until("a file that is not open has its diagnostic", function()
  return find_diagnostic("Carts.java", "missing-ttl")
end)

vim.lsp.buf.hover()
wait_until("hover on a constant shows the key", function()
  local window = vim.b.lsp_floating_preview
  local lines = window and vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
  return lines and table.concat(lines):find("shop:cart:<userId>", 1, true)
end)

vim.cmd([[silent %substitute/"shop:"/"store:"/]])
wait_until("an unsaved constant causes a finding in another file", function()
  return find_diagnostic("Carts.java", "unprefixed-key")
end)
vim.cmd([[silent %substitute/"store:"/"shop:"/]])
wait_until("reverting the constant clears the finding", function()
  return not find_diagnostic("Carts.java", "unprefixed-key")
end)

move_cursor("worker/receipts.py", "return client.hgetall")
local added_line = [[    print("🔑é", client.delete(f"shop:cart:{day}"), client.flushall())]]
vim.fn.append(vim.fn.line(".") - 1, added_line)
wait_until("a diagnostic after non-ASCII text has the right column", function()
  local diagnostic = find_diagnostic("receipts.py", "dangerous-command")
  return diagnostic and added_line:sub(diagnostic.col + 1, diagnostic.end_col) == "flushall"
end)

move_cursor("worker/receipts.py", "delete")
wait_for_list("references cross languages", function(options)
  vim.lsp.buf.references({ includeDeclaration = false }, options)
end, { "Carts.java:14", "Carts.java:18", "receipts.py:" .. vim.fn.line(".") })
wait_for_list("workspace symbols find a family", function(options)
  vim.lsp.buf.workspace_symbol("cart", options)
end, { "Carts.java:18" })

apply_action("Suppress `dangerous-command`")
wait_until("a suppression clears its finding", function()
  return not find_diagnostic("receipts.py", "dangerous-command")
end)

vim.cmd([[silent %substitute/client.flushall()/0/]])
wait_until("the suppression becomes unused", function()
  return find_diagnostic("receipts.py", "unused-suppression")
end)
move_cursor("worker/receipts.py", "redislint:")
apply_action("")
wait_until("a fix removes the suppression", function()
  return vim.fn.search("redislint:", "nw") == 0
end)

move_cursor(SOURCES .. "Carts.java", "put")
apply_action("Declare `shop:cart:*` persistent")
wait_until("a persistent family has no finding", function()
  return not find_diagnostic("Carts.java", "missing-ttl")
end)
