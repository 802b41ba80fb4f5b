`ifndef OPCODES_VH
`define OPCODES_VH
`define LOAD_CONSTANT 3'd0
`define ADD 3'd1
`define SUBTRACT 3'd2
`define LOAD 3'd3
`define STORE 3'd4
`define JUMP_IF_NONZERO 3'd5
`define OUTPUT 3'd6
`define HALT 3'd7
`endif
