# cmake -DVIEWER=FOLDER -DOUTPUT=FILE.c -P EmbedViewer.cmake
# Joins the files of viewer/ into one page, and writes that as the arrays of export/html_page.h.
cmake_minimum_required(VERSION 3.21)

# The SHA-256 of a text in base64, which is how a Content-Security-Policy names what may run.
function(policy_hash variable text)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  set(result "")
  foreach(index RANGE 42)
    # Each letter's six bits are the high or the low ones of two hexadecimal digits.
    math(EXPR at "${index} * 3 / 2")
    string(SUBSTRING "${hex}0" ${at} 2 digits)
    math(EXPR value "(0x${digits} >> (2 - ${index} % 2 * 2)) & 63")
    string(SUBSTRING ${alphabet} ${value} 1 letter)
    string(APPEND result ${letter})
  endforeach()
  set(${variable} "sha256-${result}=" PARENT_SCOPE)
endfunction()

function(read_text variable name)
  file(READ ${VIEWER}/${name} text)
  # A browser drops these before it takes the hash.
  string(REPLACE "\r" "" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(as_array variable name text)
  string(HEX "${text}" hex)
  string(REPEAT . 64 line)
  string(REGEX REPLACE "(${line})" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  set(${variable} "const unsigned char ${name}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

# The modules become one, so they share their top-level names. Only main.js acts when it is loaded.
file(GLOB modules RELATIVE ${VIEWER} ${VIEWER}/*.js)
list(REMOVE_ITEM modules main.js)
set(SCRIPT "\n")
foreach(module ${modules} main.js)
  read_text(text ${module})
  string(REGEX REPLACE "\nimport {[^}]*} from '[^']*';" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND SCRIPT "${text}\n")
endforeach()
read_text(STYLE style.css)
policy_hash(SCRIPT_HASH "${SCRIPT}")
policy_hash(STYLE_HASH "${STYLE}")

read_text(page page.html)
string(REGEX MATCH "^(.*)@PROFILE@(.*)$" page "${page}")
set(before "${CMAKE_MATCH_1}")
set(after "${CMAKE_MATCH_2}")
foreach(part before after)
  string(CONFIGURE "${${part}}" text @ONLY)
  as_array(${part} rt_html_${part}_profile "${text}")
endforeach()
file(WRITE ${OUTPUT} "#include \"export/html_page.h\"\n${before}${after}")
