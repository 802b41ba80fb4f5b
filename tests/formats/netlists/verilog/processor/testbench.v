// Prints the partial sums of 16 + 15 + ... + 1. The instruction is x until the reset has set the address.
`include "opcodes.vh"
module testbench;
  reg clock = 1, reset = 1;
  reg [7:0] program_words [0:31];
  wire [4:0] address;
  wire signed [7:0] data;
  wire valid, halted;
  cpu #(8, 2) cpu (reset, reset ? 8'bx : program_words[address], clock, address, data, valid, halted);
  always #5 clock = !clock;
  always @(posedge clock) if (!reset) begin
    if (valid) $display("%0d", data);
    if (halted) $finish;
  end
  initial begin
    program_words[2] = {`STORE, 5'd0};
    program_words[3] = {`LOAD_CONSTANT, 5'd1};
    program_words[4] = {`STORE, 5'd1};
    program_words[5] = {`LOAD_CONSTANT, 5'd16};
    program_words[6] = {`STORE, 5'd2};
    program_words[7] = {`ADD, 5'd0};
    program_words[8] = {`STORE, 5'd0};
    program_words[9] = {`OUTPUT, 5'd0};
    program_words[10] = {`LOAD, 5'd2};
    program_words[11] = {`SUBTRACT, 5'd1};
    program_words[12] = {`JUMP_IF_NONZERO, 5'd6};
    program_words[13] = {`HALT, 5'd0};
    repeat (2) @(posedge clock);
    reset <= 0;
    #5000 $finish;
  end
endmodule
