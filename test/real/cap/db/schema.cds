namespace o2c;

using { cuid, managed, temporal } from '@sap/cds/common';

entity Customers : cuid, managed {
  name        : String(200);
  note        : LargeString;
  creditLimit : Decimal(15, 2);
  isBlocked   : Boolean;
  since       : Date;
  address     : { street : String(100); city : String(60) };
}

entity Products : managed {
  key ID       : Integer;
      name     : localized String(100);
      descr    : localized String(500);
      weightKg : Double;
      gtin     : Int64;
}

entity Prices : temporal {
  key product  : Association to Products;
  key currency : String(3);
      amount   : Decimal(13, 4);
}

entity Orders : cuid, managed {
  number    : Integer;
  customer  : Association to Customers;
  orderedOn : Date;
  total     : Decimal(15, 2);
  isPaid    : Boolean;
  items     : Composition of many OrderItems on items.parent = $self;
}

entity OrderItems {
  key parent   : Association to Orders;
  key position : Integer;
      product  : Association to Products;
      quantity : Decimal(13, 3);
      remark   : String(200);
}

entity Invoices : managed {
  key company    : String(20);
  key fiscalYear : Int16;
  key number     : String(20);
      sale       : Association to Orders;
      postedAt   : DateTime;
      cutOff     : Time;
      amount     : Decimal(15, 2);
}
