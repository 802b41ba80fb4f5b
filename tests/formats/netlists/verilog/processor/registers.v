module registers #(parameter WIDTH = 4) (
  input clock, write,
  input [1:0] address,
  input [WIDTH-1:0] write_data,
  output [WIDTH-1:0] read_data
);
  reg [WIDTH-1:0] words [0:3];
  always @(posedge clock) if (write) words[address] <= write_data;
  assign read_data = words[address];
endmodule
